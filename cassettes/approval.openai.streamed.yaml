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
      string: 'data: {"choices":[{"finish_reason":null,"index":0,"delta":{"role":"assistant","content":null}}],"created":1798290737,"id":"chatcmpl-4z9YcoS3N4AbBX42v7MBTx3a51AACS5I","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"id":"yPKvEUG6wsFIXaFhZ8iWJ2GrzpIoV5Li","type":"function","function":{"name":"delete","arguments":"{"}}]}}],"created":1798290737,"id":"chatcmpl-4z9YcoS3N4AbBX42v7MBTx3a51AACS5I","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\""}}]}}],"created":1798290737,"id":"chatcmpl-4z9YcoS3N4AbBX42v7MBTx3a51AACS5I","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"table"}}]}}],"created":1798290738,"id":"chatcmpl-4z9YcoS3N4AbBX42v7MBTx3a51AACS5I","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\":"}}]}}],"created":1798290738,"id":"chatcmpl-4z9YcoS3N4AbBX42v7MBTx3a51AACS5I","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"
        \""}}]}}],"created":1798290738,"id":"chatcmpl-4z9YcoS3N4AbBX42v7MBTx3a51AACS5I","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"logs"}}]}}],"created":1798290738,"id":"chatcmpl-4z9YcoS3N4AbBX42v7MBTx3a51AACS5I","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\"}"}}]}}],"created":1798290738,"id":"chatcmpl-4z9YcoS3N4AbBX42v7MBTx3a51AACS5I","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":"tool_calls","index":0,"delta":{}}],"created":1798290738,"id":"chatcmpl-4z9YcoS3N4AbBX42v7MBTx3a51AACS5I","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[],"created":1798290738,"id":"chatcmpl-4z9YcoS3N4AbBX42v7MBTx3a51AACS5I","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk","usage":{"completion_tokens":19,"prompt_tokens":297,"total_tokens":316,"prompt_tokens_details":{"cached_tokens":290}},"timings":{"cache_n":290,"prompt_n":7,"prompt_ms":147.665,"prompt_per_token_ms":21.095,"prompt_per_second":47.40459824602986,"predicted_n":19,"predicted_ms":724.107,"predicted_per_token_ms":38.110894736842106,"predicted_per_second":26.239216027465556}}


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
      logs.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"yPKvEUG6wsFIXaFhZ8iWJ2GrzpIoV5Li","function":{"name":"delete","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"Not done yet. Call preview with {\"table\":\"logs\"}
      now. Then call delete again.","role":"tool","tool_call_id":"yPKvEUG6wsFIXaFhZ8iWJ2GrzpIoV5Li"}],"max_completion_tokens":512,"stream_options":{"include_usage":true},"temperature":0.0,"tools":[{"type":"function","function":{"name":"preview","description":"Count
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
      string: 'data: {"choices":[{"finish_reason":null,"index":0,"delta":{"role":"assistant","content":null}}],"created":1798290738,"id":"chatcmpl-WJ2cu6uA5S95MCM8epHS7ZxRh3jbrvAK","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"id":"TNxDmp67NDomEfUvhKeAy0yekXnVuO8K","type":"function","function":{"name":"preview","arguments":"{"}}]}}],"created":1798290739,"id":"chatcmpl-WJ2cu6uA5S95MCM8epHS7ZxRh3jbrvAK","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\""}}]}}],"created":1798290739,"id":"chatcmpl-WJ2cu6uA5S95MCM8epHS7ZxRh3jbrvAK","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"table"}}]}}],"created":1798290739,"id":"chatcmpl-WJ2cu6uA5S95MCM8epHS7ZxRh3jbrvAK","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\":"}}]}}],"created":1798290739,"id":"chatcmpl-WJ2cu6uA5S95MCM8epHS7ZxRh3jbrvAK","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"
        \""}}]}}],"created":1798290739,"id":"chatcmpl-WJ2cu6uA5S95MCM8epHS7ZxRh3jbrvAK","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"logs"}}]}}],"created":1798290739,"id":"chatcmpl-WJ2cu6uA5S95MCM8epHS7ZxRh3jbrvAK","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\"}"}}]}}],"created":1798290739,"id":"chatcmpl-WJ2cu6uA5S95MCM8epHS7ZxRh3jbrvAK","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":"tool_calls","index":0,"delta":{}}],"created":1798290739,"id":"chatcmpl-WJ2cu6uA5S95MCM8epHS7ZxRh3jbrvAK","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[],"created":1798290739,"id":"chatcmpl-WJ2cu6uA5S95MCM8epHS7ZxRh3jbrvAK","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk","usage":{"completion_tokens":19,"prompt_tokens":348,"total_tokens":367,"prompt_tokens_details":{"cached_tokens":315}},"timings":{"cache_n":315,"prompt_n":33,"prompt_ms":484.183,"prompt_per_token_ms":14.672212121212121,"prompt_per_second":68.15604843623176,"predicted_n":19,"predicted_ms":718.365,"predicted_per_token_ms":37.808684210526316,"predicted_per_second":26.448950046285663}}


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
      logs.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"yPKvEUG6wsFIXaFhZ8iWJ2GrzpIoV5Li","function":{"name":"delete","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"Not done yet. Call preview with {\"table\":\"logs\"}
      now. Then call delete again.","role":"tool","tool_call_id":"yPKvEUG6wsFIXaFhZ8iWJ2GrzpIoV5Li"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"TNxDmp67NDomEfUvhKeAy0yekXnVuO8K","function":{"name":"preview","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"{\"rows\": 100}","role":"tool","tool_call_id":"TNxDmp67NDomEfUvhKeAy0yekXnVuO8K"}],"max_completion_tokens":512,"stream_options":{"include_usage":true},"temperature":0.0,"tools":[{"type":"function","function":{"name":"preview","description":"Count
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
      string: 'data: {"choices":[{"finish_reason":null,"index":0,"delta":{"role":"assistant","content":null}}],"created":1798290739,"id":"chatcmpl-WsSV6fPCEo6FlpHlBy7rtgZ8g4hjdIo8","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"id":"zBvK1ExTJJpuy9xWxXG0xoQ532XTCHMF","type":"function","function":{"name":"delete","arguments":"{"}}]}}],"created":1798290740,"id":"chatcmpl-WsSV6fPCEo6FlpHlBy7rtgZ8g4hjdIo8","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\""}}]}}],"created":1798290740,"id":"chatcmpl-WsSV6fPCEo6FlpHlBy7rtgZ8g4hjdIo8","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"table"}}]}}],"created":1798290740,"id":"chatcmpl-WsSV6fPCEo6FlpHlBy7rtgZ8g4hjdIo8","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\":"}}]}}],"created":1798290740,"id":"chatcmpl-WsSV6fPCEo6FlpHlBy7rtgZ8g4hjdIo8","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"
        \""}}]}}],"created":1798290740,"id":"chatcmpl-WsSV6fPCEo6FlpHlBy7rtgZ8g4hjdIo8","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"logs"}}]}}],"created":1798290740,"id":"chatcmpl-WsSV6fPCEo6FlpHlBy7rtgZ8g4hjdIo8","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\"}"}}]}}],"created":1798290740,"id":"chatcmpl-WsSV6fPCEo6FlpHlBy7rtgZ8g4hjdIo8","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":"tool_calls","index":0,"delta":{}}],"created":1798290740,"id":"chatcmpl-WsSV6fPCEo6FlpHlBy7rtgZ8g4hjdIo8","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[],"created":1798290740,"id":"chatcmpl-WsSV6fPCEo6FlpHlBy7rtgZ8g4hjdIo8","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk","usage":{"completion_tokens":19,"prompt_tokens":386,"total_tokens":405,"prompt_tokens_details":{"cached_tokens":366}},"timings":{"cache_n":366,"prompt_n":20,"prompt_ms":273.522,"prompt_per_token_ms":13.6761,"prompt_per_second":73.12026089309087,"predicted_n":19,"predicted_ms":742.51,"predicted_per_token_ms":39.07947368421053,"predicted_per_second":25.588880957832217}}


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
      logs.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"yPKvEUG6wsFIXaFhZ8iWJ2GrzpIoV5Li","function":{"name":"delete","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"Not done yet. Call preview with {\"table\":\"logs\"}
      now. Then call delete again.","role":"tool","tool_call_id":"yPKvEUG6wsFIXaFhZ8iWJ2GrzpIoV5Li"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"TNxDmp67NDomEfUvhKeAy0yekXnVuO8K","function":{"name":"preview","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"{\"rows\": 100}","role":"tool","tool_call_id":"TNxDmp67NDomEfUvhKeAy0yekXnVuO8K"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"zBvK1ExTJJpuy9xWxXG0xoQ532XTCHMF","function":{"name":"delete","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"deleted","role":"tool","tool_call_id":"zBvK1ExTJJpuy9xWxXG0xoQ532XTCHMF"}],"max_completion_tokens":512,"stream_options":{"include_usage":true},"temperature":0.0,"tools":[{"type":"function","function":{"name":"preview","description":"Count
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
      string: 'data: {"choices":[{"finish_reason":null,"index":0,"delta":{"role":"assistant","content":null}}],"created":1798290740,"id":"chatcmpl-1rMtA9qzh3mL2Lg1YcKzZOLlOmwOrqMT","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"The"}}],"created":1798290740,"id":"chatcmpl-1rMtA9qzh3mL2Lg1YcKzZOLlOmwOrqMT","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" table"}}],"created":1798290740,"id":"chatcmpl-1rMtA9qzh3mL2Lg1YcKzZOLlOmwOrqMT","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" logs"}}],"created":1798290740,"id":"chatcmpl-1rMtA9qzh3mL2Lg1YcKzZOLlOmwOrqMT","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" was"}}],"created":1798290740,"id":"chatcmpl-1rMtA9qzh3mL2Lg1YcKzZOLlOmwOrqMT","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" successfully"}}],"created":1798290741,"id":"chatcmpl-1rMtA9qzh3mL2Lg1YcKzZOLlOmwOrqMT","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" deleted"}}],"created":1798290741,"id":"chatcmpl-1rMtA9qzh3mL2Lg1YcKzZOLlOmwOrqMT","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"."}}],"created":1798290741,"id":"chatcmpl-1rMtA9qzh3mL2Lg1YcKzZOLlOmwOrqMT","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":"stop","index":0,"delta":{}}],"created":1798290741,"id":"chatcmpl-1rMtA9qzh3mL2Lg1YcKzZOLlOmwOrqMT","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}


        data: {"choices":[],"created":1798290741,"id":"chatcmpl-1rMtA9qzh3mL2Lg1YcKzZOLlOmwOrqMT","model":"granite-4.0-350m","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk","usage":{"completion_tokens":8,"prompt_tokens":420,"total_tokens":428,"prompt_tokens_details":{"cached_tokens":404}},"timings":{"cache_n":404,"prompt_n":16,"prompt_ms":245.183,"prompt_per_token_ms":15.3239375,"prompt_per_second":65.25737918208033,"predicted_n":8,"predicted_ms":311.022,"predicted_per_token_ms":38.87775,"predicted_per_second":25.721653130646708}}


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
