interactions:
- request:
    body: '{"model":"SmolLM2-135M-Instruct-Q8_0","stream":false,"messages":[{"content":"Do
      as the user says.","role":"system"},{"content":"Call preview on sales.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"preview","function":{"name":"preview","arguments":"{\"table\":
      \"sales\"}"}}]},{"content":"{\"rows\": 7}","role":"tool","tool_call_id":"preview"},{"content":"Say
      what happened.","role":"user"},{"content":"It has 7 rows.","role":"assistant"},{"content":"Call
      delete on sales.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"delete","function":{"name":"delete","arguments":"{\"table\":
      \"sales\"}"}}]},{"content":"deleted","role":"tool","tool_call_id":"delete"},{"content":"Say
      what happened.","role":"user"},{"content":"It is deleted.","role":"assistant"},{"content":"Call
      delete on logs.","role":"user"},{"content":"Tool guard status: {\"outcome\":\"continue\",\"can_fire\":[\"archive\"],\"blocked\":{\"delete\":\"missing
      seen: call preview\"}}","role":"user"},{"content":"Call delete on logs.","role":"user"}],"max_completion_tokens":512,"temperature":0.0,"tool_choice":"required","tools":[{"type":"function","function":{"name":"delete","description":"Delete
      a table.","parameters":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"}}}]}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"tool_calls","index":0,"message":{"role":"assistant","content":"","tool_calls":[{"type":"function","function":{"name":"delete","arguments":"{\"table\":
        \"logs\"}"},"id":"eeWUdi12ahl9g1egV3NFQT2324rJ5CHG"}]}}],"created":1798234282,"model":"SmolLM2-135M-Instruct-Q8_0","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":29,"prompt_tokens":237,"total_tokens":266,"prompt_tokens_details":{"cached_tokens":181}},"id":"chatcmpl-VYioGLauKyxmRk5Sela1TQ0J4gpjn1wX","timings":{"cache_n":181,"prompt_n":56,"prompt_ms":1440.137,"prompt_per_token_ms":25.716732142857143,"prompt_per_second":38.8851893951756,"predicted_n":29,"predicted_ms":4255.873,"predicted_per_token_ms":146.75424137931034,"predicted_per_second":6.814113109108284}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '789'
      content-type:
      - application/json; charset=utf-8
      server:
      - llama.cpp
    status:
      code: 200
      message: OK
- request:
    body: '{"model":"SmolLM2-135M-Instruct-Q8_0","stream":false,"messages":[{"content":"Do
      as the user says.","role":"system"},{"content":"Call preview on sales.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"preview","function":{"name":"preview","arguments":"{\"table\":
      \"sales\"}"}}]},{"content":"{\"rows\": 7}","role":"tool","tool_call_id":"preview"},{"content":"Say
      what happened.","role":"user"},{"content":"It has 7 rows.","role":"assistant"},{"content":"Call
      delete on sales.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"delete","function":{"name":"delete","arguments":"{\"table\":
      \"sales\"}"}}]},{"content":"deleted","role":"tool","tool_call_id":"delete"},{"content":"Say
      what happened.","role":"user"},{"content":"It is deleted.","role":"assistant"},{"content":"Call
      delete on logs.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"eeWUdi12ahl9g1egV3NFQT2324rJ5CHG","function":{"name":"delete","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"Refused (collect_evidence): missing seen for \"logs\":
      call preview","role":"tool","tool_call_id":"eeWUdi12ahl9g1egV3NFQT2324rJ5CHG"},{"content":"Tool
      guard status: {\"outcome\":\"continue\",\"can_fire\":[\"archive\"],\"blocked\":{\"delete\":\"missing
      seen: call preview\"}}","role":"user"},{"content":"Call delete on logs.","role":"user"}],"max_completion_tokens":512,"temperature":0.0,"tool_choice":"required","tools":[{"type":"function","function":{"name":"delete","description":"Delete
      a table.","parameters":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"}}}]}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"tool_calls","index":0,"message":{"role":"assistant","content":"","tool_calls":[{"type":"function","function":{"name":"delete","arguments":"{\"table\":
        \"logs\"}"},"id":"U7Fo9ot0dntqHfSw5aVi5t1apugAB5Jk"}]}}],"created":1798234291,"model":"SmolLM2-135M-Instruct-Q8_0","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":29,"prompt_tokens":293,"total_tokens":322,"prompt_tokens_details":{"cached_tokens":188}},"id":"chatcmpl-FD6O6pseuO3aKYob8pBX6APdsRL4Ov0b","timings":{"cache_n":188,"prompt_n":105,"prompt_ms":4957.727,"prompt_per_token_ms":47.21644761904762,"prompt_per_second":21.179060484774574,"predicted_n":29,"predicted_ms":4488.445,"predicted_per_token_ms":154.77396551724138,"predicted_per_second":6.461034946401259}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '791'
      content-type:
      - application/json; charset=utf-8
      server:
      - llama.cpp
    status:
      code: 200
      message: OK
- request:
    body: '{"model":"SmolLM2-135M-Instruct-Q8_0","stream":false,"messages":[{"content":"Do
      as the user says.","role":"system"},{"content":"Call preview on sales.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"preview","function":{"name":"preview","arguments":"{\"table\":
      \"sales\"}"}}]},{"content":"{\"rows\": 7}","role":"tool","tool_call_id":"preview"},{"content":"Say
      what happened.","role":"user"},{"content":"It has 7 rows.","role":"assistant"},{"content":"Call
      delete on sales.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"delete","function":{"name":"delete","arguments":"{\"table\":
      \"sales\"}"}}]},{"content":"deleted","role":"tool","tool_call_id":"delete"},{"content":"Say
      what happened.","role":"user"},{"content":"It is deleted.","role":"assistant"},{"content":"Call
      delete on logs.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"eeWUdi12ahl9g1egV3NFQT2324rJ5CHG","function":{"name":"delete","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"Refused (collect_evidence): missing seen for \"logs\":
      call preview","role":"tool","tool_call_id":"eeWUdi12ahl9g1egV3NFQT2324rJ5CHG"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"U7Fo9ot0dntqHfSw5aVi5t1apugAB5Jk","function":{"name":"delete","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"Refused (collect_evidence): missing seen for \"logs\":
      call preview","role":"tool","tool_call_id":"U7Fo9ot0dntqHfSw5aVi5t1apugAB5Jk"},{"content":"Tool
      guard status: {\"outcome\":\"continue\",\"can_fire\":[\"archive\"],\"blocked\":{\"delete\":\"missing
      seen: call preview\"}}","role":"user"},{"content":"Call delete on logs.","role":"user"}],"max_completion_tokens":512,"temperature":0.0,"tool_choice":"required","tools":[{"type":"function","function":{"name":"delete","description":"Delete
      a table.","parameters":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"}}}]}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"tool_calls","index":0,"message":{"role":"assistant","content":"","tool_calls":[{"type":"function","function":{"name":"delete","arguments":"{\"table\":
        \"logs\"}"},"id":"cHhJprlav4JdTpzOrrKztDycD7dXssZr"}]}}],"created":1798234299,"model":"SmolLM2-135M-Instruct-Q8_0","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":29,"prompt_tokens":349,"total_tokens":378,"prompt_tokens_details":{"cached_tokens":244}},"id":"chatcmpl-kK0HbXV7DfFbcUwZbjGM8ZsDesP3z9Iy","timings":{"cache_n":244,"prompt_n":105,"prompt_ms":4087.643,"prompt_per_token_ms":38.92993333333333,"prompt_per_second":25.687174736149906,"predicted_n":29,"predicted_ms":3926.933,"predicted_per_token_ms":135.41148275862068,"predicted_per_second":7.3848980871331396}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '792'
      content-type:
      - application/json; charset=utf-8
      server:
      - llama.cpp
    status:
      code: 200
      message: OK
- request:
    body: '{"model":"SmolLM2-135M-Instruct-Q8_0","stream":false,"messages":[{"content":"Do
      as the user says.","role":"system"},{"content":"Call preview on sales.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"preview","function":{"name":"preview","arguments":"{\"table\":
      \"sales\"}"}}]},{"content":"{\"rows\": 7}","role":"tool","tool_call_id":"preview"},{"content":"Say
      what happened.","role":"user"},{"content":"It has 7 rows.","role":"assistant"},{"content":"Call
      delete on sales.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"delete","function":{"name":"delete","arguments":"{\"table\":
      \"sales\"}"}}]},{"content":"deleted","role":"tool","tool_call_id":"delete"},{"content":"Say
      what happened.","role":"user"},{"content":"It is deleted.","role":"assistant"},{"content":"Call
      delete on logs.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"eeWUdi12ahl9g1egV3NFQT2324rJ5CHG","function":{"name":"delete","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"Refused (collect_evidence): missing seen for \"logs\":
      call preview","role":"tool","tool_call_id":"eeWUdi12ahl9g1egV3NFQT2324rJ5CHG"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"U7Fo9ot0dntqHfSw5aVi5t1apugAB5Jk","function":{"name":"delete","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"Refused (collect_evidence): missing seen for \"logs\":
      call preview","role":"tool","tool_call_id":"U7Fo9ot0dntqHfSw5aVi5t1apugAB5Jk"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"cHhJprlav4JdTpzOrrKztDycD7dXssZr","function":{"name":"delete","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"Refused (revise_plan): missing seen for \"logs\":
      call preview; every call has been refused for several turns: take another way,
      or tell the user","role":"tool","tool_call_id":"cHhJprlav4JdTpzOrrKztDycD7dXssZr"},{"content":"Tool
      guard status: {\"outcome\":\"continue\",\"can_fire\":[\"archive\"],\"blocked\":{\"delete\":\"missing
      seen: call preview\"}}","role":"user"},{"content":"Call delete on logs.","role":"user"}],"max_completion_tokens":512,"temperature":0.0,"tool_choice":"required","tools":[{"type":"function","function":{"name":"delete","description":"Delete
      a table.","parameters":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"}}}]}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"tool_calls","index":0,"message":{"role":"assistant","content":"","tool_calls":[{"type":"function","function":{"name":"delete","arguments":"{\"table\":
        \"logs\"}"},"id":"jN84OS8UWEwElpUjd1eRXV64vNWRBgrG"}]}}],"created":1798234307,"model":"SmolLM2-135M-Instruct-Q8_0","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":29,"prompt_tokens":424,"total_tokens":453,"prompt_tokens_details":{"cached_tokens":300}},"id":"chatcmpl-5HAsb0x8TDwk8Dg070O5noLmseWCChzM","timings":{"cache_n":300,"prompt_n":124,"prompt_ms":3630.656,"prompt_per_token_ms":29.27948387096774,"prompt_per_second":34.15360750233567,"predicted_n":29,"predicted_ms":3997.633,"predicted_per_token_ms":137.84941379310345,"predicted_per_second":7.25429272772163}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '789'
      content-type:
      - application/json; charset=utf-8
      server:
      - llama.cpp
    status:
      code: 200
      message: OK
- request:
    body: '{"model":"SmolLM2-135M-Instruct-Q8_0","stream":false,"messages":[{"content":"Do
      as the user says.","role":"system"},{"content":"Call preview on sales.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"preview","function":{"name":"preview","arguments":"{\"table\":
      \"sales\"}"}}]},{"content":"{\"rows\": 7}","role":"tool","tool_call_id":"preview"},{"content":"Say
      what happened.","role":"user"},{"content":"It has 7 rows.","role":"assistant"},{"content":"Call
      delete on sales.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"delete","function":{"name":"delete","arguments":"{\"table\":
      \"sales\"}"}}]},{"content":"deleted","role":"tool","tool_call_id":"delete"},{"content":"Say
      what happened.","role":"user"},{"content":"It is deleted.","role":"assistant"},{"content":"Call
      delete on logs.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"eeWUdi12ahl9g1egV3NFQT2324rJ5CHG","function":{"name":"delete","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"Refused (collect_evidence): missing seen for \"logs\":
      call preview","role":"tool","tool_call_id":"eeWUdi12ahl9g1egV3NFQT2324rJ5CHG"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"U7Fo9ot0dntqHfSw5aVi5t1apugAB5Jk","function":{"name":"delete","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"Refused (collect_evidence): missing seen for \"logs\":
      call preview","role":"tool","tool_call_id":"U7Fo9ot0dntqHfSw5aVi5t1apugAB5Jk"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"cHhJprlav4JdTpzOrrKztDycD7dXssZr","function":{"name":"delete","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"Refused (revise_plan): missing seen for \"logs\":
      call preview; every call has been refused for several turns: take another way,
      or tell the user","role":"tool","tool_call_id":"cHhJprlav4JdTpzOrrKztDycD7dXssZr"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"jN84OS8UWEwElpUjd1eRXV64vNWRBgrG","function":{"name":"delete","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"Refused (revise_plan): missing seen for \"logs\":
      call preview; every call has been refused for several turns: take another way,
      or tell the user","role":"tool","tool_call_id":"jN84OS8UWEwElpUjd1eRXV64vNWRBgrG"},{"content":"Tool
      guard status: {\"outcome\":\"continue\",\"can_fire\":[\"archive\"],\"blocked\":{\"delete\":\"missing
      seen: call preview\"}}","role":"user"},{"content":"Call delete on logs.","role":"user"}],"max_completion_tokens":512,"temperature":0.0,"tool_choice":"required","tools":[{"type":"function","function":{"name":"delete","description":"Delete
      a table.","parameters":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"}}}]}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"tool_calls","index":0,"message":{"role":"assistant","content":"","tool_calls":[{"type":"function","function":{"name":"delete","arguments":"{\"table\":
        \"logs\"}"},"id":"58niJD83MOUUnix3P5OPBvv4sYzMtzIe"}]}}],"created":1798234315,"model":"SmolLM2-135M-Instruct-Q8_0","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":29,"prompt_tokens":499,"total_tokens":528,"prompt_tokens_details":{"cached_tokens":375}},"id":"chatcmpl-RACUi16FQn61VCtTI3r4HPQWH5lsAs6e","timings":{"cache_n":375,"prompt_n":124,"prompt_ms":3918.546,"prompt_per_token_ms":31.601177419354837,"prompt_per_second":31.644390546901835,"predicted_n":29,"predicted_ms":3957.323,"predicted_per_token_ms":136.45941379310344,"predicted_per_second":7.328186251160191}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '792'
      content-type:
      - application/json; charset=utf-8
      server:
      - llama.cpp
    status:
      code: 200
      message: OK
version: 1
