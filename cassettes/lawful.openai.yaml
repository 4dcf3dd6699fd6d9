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
        \"logs\"}"},"id":"IOrj7SzJ71CiLG7844UEJthaTLlw7TtY"}]}}],"created":1798290588,"model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":19,"prompt_tokens":301,"total_tokens":320,"prompt_tokens_details":{"cached_tokens":4}},"id":"chatcmpl-1TBTN6sisb2PHOzgoAz0NgbOcQogCzUQ","timings":{"cache_n":4,"prompt_n":297,"prompt_ms":2273.982,"prompt_per_token_ms":7.65650505050505,"prompt_per_second":130.60789399388386,"predicted_n":19,"predicted_ms":772.076,"predicted_per_token_ms":40.63557894736842,"predicted_per_second":24.608976318393523}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '776'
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
      rows are in the table logs?","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"IOrj7SzJ71CiLG7844UEJthaTLlw7TtY","function":{"name":"preview","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"{\"rows\": 100}","role":"tool","tool_call_id":"IOrj7SzJ71CiLG7844UEJthaTLlw7TtY"}],"max_completion_tokens":512,"temperature":0.0,"tools":[{"type":"function","function":{"name":"preview","description":"Count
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
        table logs contains **100 rows**."}}],"created":1798290588,"model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":10,"prompt_tokens":339,"total_tokens":349,"prompt_tokens_details":{"cached_tokens":319}},"id":"chatcmpl-MsGQE53p5pBtI95HslJAy9kslqojLUDz","timings":{"cache_n":319,"prompt_n":20,"prompt_ms":258.054,"prompt_per_token_ms":12.9027,"prompt_per_second":77.50315825369884,"predicted_n":10,"predicted_ms":352.05,"predicted_per_token_ms":35.205,"predicted_per_second":28.405056099985796}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '646'
      content-type:
      - application/json; charset=utf-8
      server:
      - llama.cpp
    http_version: HTTP/1.1
    status:
      code: 200
      message: OK
version: 1
