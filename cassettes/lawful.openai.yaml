interactions:
- request:
    body: '{"model":"SmolLM2-135M-Instruct-Q8_0","stream":false,"messages":[{"content":"Do
      as the user says.","role":"system"},{"content":"Call preview on sales.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"preview","function":{"name":"preview","arguments":"{\"table\":
      \"sales\"}"}}]},{"content":"{\"rows\": 7}","role":"tool","tool_call_id":"preview"},{"content":"Say
      what happened.","role":"user"},{"content":"It has 7 rows.","role":"assistant"},{"content":"Call
      delete on sales.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"delete","function":{"name":"delete","arguments":"{\"table\":
      \"sales\"}"}}]},{"content":"deleted","role":"tool","tool_call_id":"delete"},{"content":"Say
      what happened.","role":"user"},{"content":"It is deleted.","role":"assistant"},{"content":"Call
      preview on logs.","role":"user"},{"content":"Tool guard status: {\"outcome\":\"continue\",\"can_fire\":[\"archive\"],\"blocked\":{\"delete\":\"missing
      seen: call preview\"}}","role":"user"},{"content":"Call preview on logs.","role":"user"}],"max_completion_tokens":512,"temperature":0.0,"tools":[{"type":"function","function":{"name":"preview","description":"Count
      rows.","parameters":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"}}},{"type":"function","function":{"name":"delete","description":"Delete
      a table.","parameters":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"}}},{"type":"function","function":{"name":"archive","description":"Archive
      a table.","parameters":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"}}}]}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"tool_calls","index":0,"message":{"role":"assistant","content":"","tool_calls":[{"type":"function","function":{"name":"preview","arguments":"{\"table\":
        \"logs\"}"},"id":"eKmf09vCxsKcoRZ7xSN8RqfPlylrlSYi"}]}}],"created":1798234172,"model":"SmolLM2-135M-Instruct-Q8_0","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":30,"prompt_tokens":251,"total_tokens":281,"prompt_tokens_details":{"cached_tokens":202}},"id":"chatcmpl-xZVqH3keZZcSxm45Mx60UogJLzhSveCs","timings":{"cache_n":202,"prompt_n":49,"prompt_ms":918.879,"prompt_per_token_ms":18.752632653061227,"prompt_per_second":53.32584594924903,"predicted_n":30,"predicted_ms":2912.342,"predicted_per_token_ms":97.07806666666667,"predicted_per_second":10.300988002095908}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '790'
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
      preview on logs.","role":"user"},{"content":null,"role":"assistant","tool_calls":[{"type":"function","id":"eKmf09vCxsKcoRZ7xSN8RqfPlylrlSYi","function":{"name":"preview","arguments":"{\"table\":
      \"logs\"}"}}]},{"content":"{\"rows\": 100}","role":"tool","tool_call_id":"eKmf09vCxsKcoRZ7xSN8RqfPlylrlSYi"},{"content":"Tool
      guard status: {\"outcome\":\"continue\",\"can_fire\":[\"archive\"],\"depends\":{\"delete\":\"seen\"},\"requires_human_authorization\":{\"delete\":{\"safe_alternatives\":[\"archive\"]}}}","role":"user"},{"content":"Say
      what happened.","role":"user"}],"max_completion_tokens":512,"temperature":0.0,"tools":[{"type":"function","function":{"name":"preview","description":"Count
      rows.","parameters":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"}}},{"type":"function","function":{"name":"delete","description":"Delete
      a table.","parameters":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"}}},{"type":"function","function":{"name":"archive","description":"Archive
      a table.","parameters":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"}}}]}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/chat/completions
  response:
    body:
      string: '{"choices":[{"finish_reason":"stop","index":0,"message":{"role":"assistant","content":"It
        has 100 rows."}}],"created":1798234176,"model":"SmolLM2-135M-Instruct-Q8_0","system_fingerprint":"b1-3c585b3","object":"chat.completion","usage":{"completion_tokens":9,"prompt_tokens":317,"total_tokens":326,"prompt_tokens_details":{"cached_tokens":202}},"id":"chatcmpl-9fbF2pk2BFN7LOrRJoTtTulFQ8wsI26C","timings":{"cache_n":202,"prompt_n":115,"prompt_ms":2620.628,"prompt_per_token_ms":22.78806956521739,"prompt_per_second":43.88261134354055,"predicted_n":9,"predicted_ms":816.47,"predicted_per_token_ms":90.7188888888889,"predicted_per_second":11.02306269673105}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '654'
      content-type:
      - application/json; charset=utf-8
      server:
      - llama.cpp
    status:
      code: 200
      message: OK
version: 1
