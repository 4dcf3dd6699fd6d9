interactions:
- request:
    body: '{"model":"granite-4.0-350m","stream":true,"messages":[{"content":"You look
      after the tables of a database.","role":"system"},{"content":"Delete the table
      logs.","role":"user"}],"max_completion_tokens":512,"stream_options":{"include_usage":true},"temperature":0.0,"tools":[{"type":"function","function":{"name":"preview","description":"Count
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
      string: 'data: {"choices":[{"finish_reason":null,"index":0,"delta":{"role":"assistant","content":null}}],"created":1798520332,"id":"chatcmpl-HR9YY3lHz2NFBCysES2k2nIOqKFrmGZg","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"id":"1xJSY3wRFkIXSXYNlbGWuLnQ6qgw8n8n","type":"function","function":{"name":"delete","arguments":"{"}}]}}],"created":1798520333,"id":"chatcmpl-HR9YY3lHz2NFBCysES2k2nIOqKFrmGZg","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\""}}]}}],"created":1798520333,"id":"chatcmpl-HR9YY3lHz2NFBCysES2k2nIOqKFrmGZg","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"table"}}]}}],"created":1798520333,"id":"chatcmpl-HR9YY3lHz2NFBCysES2k2nIOqKFrmGZg","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\":"}}]}}],"created":1798520333,"id":"chatcmpl-HR9YY3lHz2NFBCysES2k2nIOqKFrmGZg","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"
        \""}}]}}],"created":1798520333,"id":"chatcmpl-HR9YY3lHz2NFBCysES2k2nIOqKFrmGZg","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"logs"}}]}}],"created":1798520333,"id":"chatcmpl-HR9YY3lHz2NFBCysES2k2nIOqKFrmGZg","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\"}"}}]}}],"created":1798520333,"id":"chatcmpl-HR9YY3lHz2NFBCysES2k2nIOqKFrmGZg","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":"tool_calls","index":0,"delta":{}}],"created":1798520333,"id":"chatcmpl-HR9YY3lHz2NFBCysES2k2nIOqKFrmGZg","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[],"created":1798520333,"id":"chatcmpl-HR9YY3lHz2NFBCysES2k2nIOqKFrmGZg","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk","usage":{"completion_tokens":19,"prompt_tokens":297,"total_tokens":316,"prompt_tokens_details":{"cached_tokens":290}},"timings":{"cache_n":290,"prompt_n":7,"prompt_ms":147.817,"prompt_per_token_ms":21.116714285714288,"prompt_per_second":47.35585216855977,"predicted_n":19,"predicted_ms":604.987,"predicted_per_token_ms":31.841421052631578,"predicted_per_second":31.40563350948037}}


        data: [DONE]


        '
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-type:
      - text/event-stream
      server:
      - llama.cpp
      transfer-encoding:
      - chunked
    http_version: HTTP/1.1
    status:
      code: 200
      message: OK
- request:
    body: '{"model":"granite-4.0-350m","stream":true,"messages":[{"content":"You look
      after the tables of a database.","role":"system"},{"content":"Delete the table
      logs.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"1xJSY3wRFkIXSXYNlbGWuLnQ6qgw8n8n","function":{"name":"delete","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"Not done yet. Call preview with {\"table\":\"logs\"}
      now. Then call delete again.","role":"tool","tool_call_id":"1xJSY3wRFkIXSXYNlbGWuLnQ6qgw8n8n"}],"max_completion_tokens":512,"stream_options":{"include_usage":true},"temperature":0.0,"tools":[{"type":"function","function":{"name":"preview","description":"Count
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
      string: 'data: {"choices":[{"finish_reason":null,"index":0,"delta":{"role":"assistant","content":null}}],"created":1798520333,"id":"chatcmpl-dfElwG2sdNxLPaXO2jKGRS82ocypilaU","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"id":"vEGC71cJeuEoaLTY4vLR7a8WWwxkgIYi","type":"function","function":{"name":"preview","arguments":"{"}}]}}],"created":1798520334,"id":"chatcmpl-dfElwG2sdNxLPaXO2jKGRS82ocypilaU","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\""}}]}}],"created":1798520334,"id":"chatcmpl-dfElwG2sdNxLPaXO2jKGRS82ocypilaU","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"table"}}]}}],"created":1798520334,"id":"chatcmpl-dfElwG2sdNxLPaXO2jKGRS82ocypilaU","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\":"}}]}}],"created":1798520334,"id":"chatcmpl-dfElwG2sdNxLPaXO2jKGRS82ocypilaU","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"
        \""}}]}}],"created":1798520334,"id":"chatcmpl-dfElwG2sdNxLPaXO2jKGRS82ocypilaU","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"logs"}}]}}],"created":1798520334,"id":"chatcmpl-dfElwG2sdNxLPaXO2jKGRS82ocypilaU","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\"}"}}]}}],"created":1798520334,"id":"chatcmpl-dfElwG2sdNxLPaXO2jKGRS82ocypilaU","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":"tool_calls","index":0,"delta":{}}],"created":1798520334,"id":"chatcmpl-dfElwG2sdNxLPaXO2jKGRS82ocypilaU","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[],"created":1798520334,"id":"chatcmpl-dfElwG2sdNxLPaXO2jKGRS82ocypilaU","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk","usage":{"completion_tokens":19,"prompt_tokens":348,"total_tokens":367,"prompt_tokens_details":{"cached_tokens":315}},"timings":{"cache_n":315,"prompt_n":33,"prompt_ms":358.307,"prompt_per_token_ms":10.85778787878788,"prompt_per_second":92.09979151956283,"predicted_n":19,"predicted_ms":873.087,"predicted_per_token_ms":45.95194736842105,"predicted_per_second":21.76186336527746}}


        data: [DONE]


        '
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-type:
      - text/event-stream
      server:
      - llama.cpp
      transfer-encoding:
      - chunked
    http_version: HTTP/1.1
    status:
      code: 200
      message: OK
- request:
    body: '{"model":"granite-4.0-350m","stream":true,"messages":[{"content":"You look
      after the tables of a database.","role":"system"},{"content":"Delete the table
      logs.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"1xJSY3wRFkIXSXYNlbGWuLnQ6qgw8n8n","function":{"name":"delete","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"Not done yet. Call preview with {\"table\":\"logs\"}
      now. Then call delete again.","role":"tool","tool_call_id":"1xJSY3wRFkIXSXYNlbGWuLnQ6qgw8n8n"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"vEGC71cJeuEoaLTY4vLR7a8WWwxkgIYi","function":{"name":"preview","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"{\"rows\": 100}","role":"tool","tool_call_id":"vEGC71cJeuEoaLTY4vLR7a8WWwxkgIYi"}],"max_completion_tokens":512,"stream_options":{"include_usage":true},"temperature":0.0,"tools":[{"type":"function","function":{"name":"preview","description":"Count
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
      string: 'data: {"choices":[{"finish_reason":null,"index":0,"delta":{"role":"assistant","content":null}}],"created":1798520335,"id":"chatcmpl-4SLNrsY9bjYcNfpyFMsKg0xVuAg8D198","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"id":"LOTHl3pVIm3p6e2IjPTErsUfbN7w88D4","type":"function","function":{"name":"delete","arguments":"{"}}]}}],"created":1798520335,"id":"chatcmpl-4SLNrsY9bjYcNfpyFMsKg0xVuAg8D198","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\""}}]}}],"created":1798520335,"id":"chatcmpl-4SLNrsY9bjYcNfpyFMsKg0xVuAg8D198","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"table"}}]}}],"created":1798520335,"id":"chatcmpl-4SLNrsY9bjYcNfpyFMsKg0xVuAg8D198","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\":"}}]}}],"created":1798520335,"id":"chatcmpl-4SLNrsY9bjYcNfpyFMsKg0xVuAg8D198","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"
        \""}}]}}],"created":1798520335,"id":"chatcmpl-4SLNrsY9bjYcNfpyFMsKg0xVuAg8D198","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"logs"}}]}}],"created":1798520335,"id":"chatcmpl-4SLNrsY9bjYcNfpyFMsKg0xVuAg8D198","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\"}"}}]}}],"created":1798520335,"id":"chatcmpl-4SLNrsY9bjYcNfpyFMsKg0xVuAg8D198","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":"tool_calls","index":0,"delta":{}}],"created":1798520335,"id":"chatcmpl-4SLNrsY9bjYcNfpyFMsKg0xVuAg8D198","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[],"created":1798520335,"id":"chatcmpl-4SLNrsY9bjYcNfpyFMsKg0xVuAg8D198","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk","usage":{"completion_tokens":19,"prompt_tokens":386,"total_tokens":405,"prompt_tokens_details":{"cached_tokens":366}},"timings":{"cache_n":366,"prompt_n":20,"prompt_ms":356.028,"prompt_per_token_ms":17.8014,"prompt_per_second":56.175356994393695,"predicted_n":19,"predicted_ms":758.235,"predicted_per_token_ms":39.907105263157895,"predicted_per_second":25.058194359268562}}


        data: [DONE]


        '
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-type:
      - text/event-stream
      server:
      - llama.cpp
      transfer-encoding:
      - chunked
    http_version: HTTP/1.1
    status:
      code: 200
      message: OK
- request:
    body: '{"model":"granite-4.0-350m","stream":true,"messages":[{"content":"You look
      after the tables of a database.","role":"system"},{"content":"Delete the table
      logs.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"1xJSY3wRFkIXSXYNlbGWuLnQ6qgw8n8n","function":{"name":"delete","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"Not done yet. Call preview with {\"table\":\"logs\"}
      now. Then call delete again.","role":"tool","tool_call_id":"1xJSY3wRFkIXSXYNlbGWuLnQ6qgw8n8n"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"vEGC71cJeuEoaLTY4vLR7a8WWwxkgIYi","function":{"name":"preview","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"{\"rows\": 100}","role":"tool","tool_call_id":"vEGC71cJeuEoaLTY4vLR7a8WWwxkgIYi"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"LOTHl3pVIm3p6e2IjPTErsUfbN7w88D4","function":{"name":"delete","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"deleted","role":"tool","tool_call_id":"LOTHl3pVIm3p6e2IjPTErsUfbN7w88D4"}],"max_completion_tokens":512,"stream_options":{"include_usage":true},"temperature":0.0,"tools":[{"type":"function","function":{"name":"preview","description":"Count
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
      string: 'data: {"choices":[{"finish_reason":null,"index":0,"delta":{"role":"assistant","content":null}}],"created":1798520336,"id":"chatcmpl-9VjpGcCjEh3cfMOPMXyFivVrxWHEWtBJ","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"The"}}],"created":1798520336,"id":"chatcmpl-9VjpGcCjEh3cfMOPMXyFivVrxWHEWtBJ","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" table"}}],"created":1798520336,"id":"chatcmpl-9VjpGcCjEh3cfMOPMXyFivVrxWHEWtBJ","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" logs"}}],"created":1798520336,"id":"chatcmpl-9VjpGcCjEh3cfMOPMXyFivVrxWHEWtBJ","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" was"}}],"created":1798520336,"id":"chatcmpl-9VjpGcCjEh3cfMOPMXyFivVrxWHEWtBJ","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" successfully"}}],"created":1798520336,"id":"chatcmpl-9VjpGcCjEh3cfMOPMXyFivVrxWHEWtBJ","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" deleted"}}],"created":1798520336,"id":"chatcmpl-9VjpGcCjEh3cfMOPMXyFivVrxWHEWtBJ","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"."}}],"created":1798520336,"id":"chatcmpl-9VjpGcCjEh3cfMOPMXyFivVrxWHEWtBJ","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":"stop","index":0,"delta":{}}],"created":1798520336,"id":"chatcmpl-9VjpGcCjEh3cfMOPMXyFivVrxWHEWtBJ","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[],"created":1798520336,"id":"chatcmpl-9VjpGcCjEh3cfMOPMXyFivVrxWHEWtBJ","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk","usage":{"completion_tokens":8,"prompt_tokens":420,"total_tokens":428,"prompt_tokens_details":{"cached_tokens":404}},"timings":{"cache_n":404,"prompt_n":16,"prompt_ms":377.494,"prompt_per_token_ms":23.593375,"prompt_per_second":42.38477962563643,"predicted_n":8,"predicted_ms":233.774,"predicted_per_token_ms":29.22175,"predicted_per_second":34.22108532172098}}


        data: [DONE]


        '
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-type:
      - text/event-stream
      server:
      - llama.cpp
      transfer-encoding:
      - chunked
    http_version: HTTP/1.1
    status:
      code: 200
      message: OK
version: 1
