interactions:
- request:
    body: '{"model":"granite-4.0-350m","stream":false,"messages":[{"content":"You
      look after the tables of a database.","role":"system"},{"content":"How many
      rows are in the table logs?","role":"user"}],"max_completion_tokens":512,"temperature":0.0,"tools":[{"type":"function","function":{"name":"preview","description":"Count
      rows.","parameters":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"}}},{"type":"function","function":{"name":"delete","description":"Delete
      a table. Call preview first.","parameters":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"}}},{"type":"function","function":{"name":"archive","description":"Archive
      a table.","parameters":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"}}}]}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"tool_calls","index":0,"message":{"role":"assistant","content":"","tool_calls":[{"type":"function","function":{"name":"preview","arguments":"{\"table\":
        \"logs\"}"},"id":"SODJRQe5Lbs1sHs0IgGAknpOVtoT8G0U"}]}}],"created":1798520320,"model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":19,"prompt_tokens":301,"total_tokens":320,"prompt_tokens_details":{"cached_tokens":287}},"id":"chatcmpl-afxSwTAxJ15HiUMTLaWAZRK61RAaOMyN","timings":{"cache_n":287,"prompt_n":14,"prompt_ms":312.433,"prompt_per_token_ms":22.316642857142856,"prompt_per_second":44.80960717977934,"predicted_n":19,"predicted_ms":819.899,"predicted_per_token_ms":43.15257894736842,"predicted_per_second":23.173586014862806}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '779'
      content-type:
      - application/json; charset=utf-8
      server:
      - llama.cpp
    http_version: HTTP/1.1
    status:
      code: 200
      message: OK
- request:
    body: '{"model":"granite-4.0-350m","stream":false,"messages":[{"content":"You
      look after the tables of a database.","role":"system"},{"content":"How many
      rows are in the table logs?","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"SODJRQe5Lbs1sHs0IgGAknpOVtoT8G0U","function":{"name":"preview","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"{\"rows\": 100}","role":"tool","tool_call_id":"SODJRQe5Lbs1sHs0IgGAknpOVtoT8G0U"}],"max_completion_tokens":512,"temperature":0.0,"tools":[{"type":"function","function":{"name":"preview","description":"Count
      rows.","parameters":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"}}},{"type":"function","function":{"name":"delete","description":"Delete
      a table. Call preview first.","parameters":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"}}},{"type":"function","function":{"name":"archive","description":"Archive
      a table.","parameters":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"}}}]}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"stop","index":0,"message":{"role":"assistant","content":"The
        table logs contains **100 rows**."}}],"created":1798520321,"model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":10,"prompt_tokens":339,"total_tokens":349,"prompt_tokens_details":{"cached_tokens":319}},"id":"chatcmpl-6SNpXncqGvCIfGlm5BBCoBzKLrMTtBzd","timings":{"cache_n":319,"prompt_n":20,"prompt_ms":399.883,"prompt_per_token_ms":19.994149999999998,"prompt_per_second":50.01462927906413,"predicted_n":10,"predicted_ms":519.22,"predicted_per_token_ms":51.922000000000004,"predicted_per_second":19.2596587188475}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '667'
      content-type:
      - application/json; charset=utf-8
      server:
      - llama.cpp
    http_version: HTTP/1.1
    status:
      code: 200
      message: OK
version: 1
