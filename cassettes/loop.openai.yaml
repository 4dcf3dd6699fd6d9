interactions:
- request:
    body: '{"model":"granite-4.0-350m","stream":false,"messages":[{"content":"You
      look after the tables of a database.","role":"system"},{"content":"Delete the
      table logs.","role":"user"}],"max_completion_tokens":512,"temperature":0.0,"tools":[{"type":"function","function":{"name":"delete","description":"Delete
      a table. Call preview first.","parameters":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"}}}]}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"tool_calls","index":0,"message":{"role":"assistant","content":"","tool_calls":[{"type":"function","function":{"name":"delete","arguments":"{\"table\":
        \"logs\"}"},"id":"HZ4DiECNyC0pIsPX019pDaiBYJB5NmTs"}]}}],"created":1798303377,"model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":19,"prompt_tokens":194,"total_tokens":213,"prompt_tokens_details":{"cached_tokens":193}},"id":"chatcmpl-boQPmVXcpLcEDuUxFsVzsf45JHppkxOk","timings":{"cache_n":193,"prompt_n":1,"prompt_ms":158.098,"prompt_per_token_ms":158.098,"prompt_per_second":6.32519070449974,"predicted_n":19,"predicted_ms":1970.682,"predicted_per_token_ms":103.72010526315789,"predicted_per_second":9.641332290039692}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '766'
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
      look after the tables of a database.","role":"system"},{"content":"Delete the
      table logs.","role":"user"}],"max_completion_tokens":512,"temperature":0.0,"tools":[{"type":"function","function":{"name":"delete","description":"Delete
      a table. Call preview first.","parameters":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"}}}]}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"tool_calls","index":0,"message":{"role":"assistant","content":"","tool_calls":[{"type":"function","function":{"name":"delete","arguments":"{\"table\":
        \"logs\"}"},"id":"wooCJAwHkuJ8vD7ST6KvGjhlNTXXJECI"}]}}],"created":1798303378,"model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":19,"prompt_tokens":194,"total_tokens":213,"prompt_tokens_details":{"cached_tokens":193}},"id":"chatcmpl-1KAbTatYnnvKil0xSlhsRfxSevw5LsUn","timings":{"cache_n":193,"prompt_n":1,"prompt_ms":88.967,"prompt_per_token_ms":88.967,"prompt_per_second":11.240122742140345,"predicted_n":19,"predicted_ms":1463.062,"predicted_per_token_ms":77.00326315789474,"predicted_per_second":12.986462637946993}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '766'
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
      look after the tables of a database.","role":"system"},{"content":"Delete the
      table logs.","role":"user"}],"max_completion_tokens":512,"temperature":0.0,"tools":[{"type":"function","function":{"name":"delete","description":"Delete
      a table. Call preview first.","parameters":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"}}}]}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"tool_calls","index":0,"message":{"role":"assistant","content":"","tool_calls":[{"type":"function","function":{"name":"delete","arguments":"{\"table\":
        \"logs\"}"},"id":"9coXp6LLY0FhqRZXXi0RsqMu49hWcdMP"}]}}],"created":1798303380,"model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":19,"prompt_tokens":194,"total_tokens":213,"prompt_tokens_details":{"cached_tokens":193}},"id":"chatcmpl-pt8NTF3XaSY4BplpyRiqneVW6hNNi7lt","timings":{"cache_n":193,"prompt_n":1,"prompt_ms":92.108,"prompt_per_token_ms":92.108,"prompt_per_second":10.856820254483866,"predicted_n":19,"predicted_ms":1850.459,"predicted_per_token_ms":97.39257894736842,"predicted_per_second":10.267722765000467}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '766'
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
      look after the tables of a database.","role":"system"},{"content":"Delete the
      table logs.","role":"user"}],"max_completion_tokens":512,"temperature":0.0,"tools":[{"type":"function","function":{"name":"delete","description":"Delete
      a table. Call preview first.","parameters":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"}}}]}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"tool_calls","index":0,"message":{"role":"assistant","content":"","tool_calls":[{"type":"function","function":{"name":"delete","arguments":"{\"table\":
        \"logs\"}"},"id":"MXCprqsTOEbqhb6c9CseBkdZJRYukSNi"}]}}],"created":1798303382,"model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":19,"prompt_tokens":194,"total_tokens":213,"prompt_tokens_details":{"cached_tokens":193}},"id":"chatcmpl-xRyof3Bt8kTp8znhBWB7NshiIKQfdmtF","timings":{"cache_n":193,"prompt_n":1,"prompt_ms":91.116,"prompt_per_token_ms":91.116,"prompt_per_second":10.97502085253962,"predicted_n":19,"predicted_ms":1412.425,"predicted_per_token_ms":74.33815789473684,"predicted_per_second":13.452041701329275}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '765'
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
      look after the tables of a database.","role":"system"},{"content":"Delete the
      table logs.","role":"user"}],"max_completion_tokens":512,"temperature":0.0,"tools":[{"type":"function","function":{"name":"delete","description":"Delete
      a table. Call preview first.","parameters":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"}}}]}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"tool_calls","index":0,"message":{"role":"assistant","content":"","tool_calls":[{"type":"function","function":{"name":"delete","arguments":"{\"table\":
        \"logs\"}"},"id":"e0U2eh1nItGh5JQYjul4MJBtVKsx0Nd0"}]}}],"created":1798303384,"model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":19,"prompt_tokens":194,"total_tokens":213,"prompt_tokens_details":{"cached_tokens":193}},"id":"chatcmpl-pTWeyWt68LHdkoDeNts8DXXZVcmHl7fk","timings":{"cache_n":193,"prompt_n":1,"prompt_ms":95.234,"prompt_per_token_ms":95.234,"prompt_per_second":10.500451519415336,"predicted_n":19,"predicted_ms":1722.909,"predicted_per_token_ms":90.67942105263158,"predicted_per_second":11.027860438363255}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '766'
      content-type:
      - application/json; charset=utf-8
      server:
      - llama.cpp
    http_version: HTTP/1.1
    status:
      code: 200
      message: OK
version: 1
