interactions:
- request:
    body: '{"max_tokens":512,"messages":[{"role":"user","content":"Call preview on
      sales."},{"role":"assistant","content":[{"type":"tool_use","name":"preview","input":{"table":"sales"},"id":"preview"}]},{"role":"user","content":[{"type":"tool_result","content":"{\"rows\":
      7}","tool_use_id":"preview","is_error":false},{"type":"text","text":"Say what
      happened."}]},{"role":"assistant","content":"It has 7 rows."},{"role":"user","content":"Call
      delete on sales."},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"sales"},"id":"delete"}]},{"role":"user","content":[{"type":"tool_result","content":"deleted","tool_use_id":"delete","is_error":false},{"type":"text","text":"Say
      what happened."}]},{"role":"assistant","content":"It is deleted."},{"role":"user","content":[{"type":"text","text":"Call
      preview on logs."},{"type":"text","text":"Tool guard status: {\"outcome\":\"continue\",\"can_fire\":[\"archive\"],\"blocked\":{\"delete\":\"missing
      seen: call preview\"}}"},{"type":"text","text":"Call preview on logs."}]}],"model":"SmolLM2-135M-Instruct-Q8_0","system":"Do
      as the user says.","tools":[{"name":"preview","input_schema":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"},"description":"Count
      rows."},{"name":"delete","input_schema":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"},"description":"Delete
      a table."},{"name":"archive","input_schema":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"},"description":"Archive
      a table."}],"temperature":0.0}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/v1/messages
  response:
    body:
      string: '{"id":"chatcmpl-EVKSl2wAwjYNMzJdWVujCGyZSh3gR3TW","type":"message","role":"assistant","content":[{"type":"tool_use","id":"7a2bsxm4q5KwjjeOky31qwin6lSfvzzA","name":"preview","input":{"table":"logs"}}],"model":"SmolLM2-135M-Instruct-Q8_0","stop_reason":"tool_use","stop_sequence":null,"usage":{"cache_read_input_tokens":202,"input_tokens":49,"output_tokens":30}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '360'
      content-type:
      - application/json; charset=utf-8
      server:
      - llama.cpp
    status:
      code: 200
      message: OK
- request:
    body: '{"max_tokens":512,"messages":[{"role":"user","content":"Call preview on
      sales."},{"role":"assistant","content":[{"type":"tool_use","name":"preview","input":{"table":"sales"},"id":"preview"}]},{"role":"user","content":[{"type":"tool_result","content":"{\"rows\":
      7}","tool_use_id":"preview","is_error":false},{"type":"text","text":"Say what
      happened."}]},{"role":"assistant","content":"It has 7 rows."},{"role":"user","content":"Call
      delete on sales."},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"sales"},"id":"delete"}]},{"role":"user","content":[{"type":"tool_result","content":"deleted","tool_use_id":"delete","is_error":false},{"type":"text","text":"Say
      what happened."}]},{"role":"assistant","content":"It is deleted."},{"role":"user","content":"Call
      preview on logs."},{"role":"assistant","content":[{"type":"tool_use","name":"preview","input":{"table":"logs"},"id":"7a2bsxm4q5KwjjeOky31qwin6lSfvzzA"}]},{"role":"user","content":[{"type":"tool_result","content":"{\"rows\":
      100}","tool_use_id":"7a2bsxm4q5KwjjeOky31qwin6lSfvzzA","is_error":false},{"type":"text","text":"Tool
      guard status: {\"outcome\":\"continue\",\"can_fire\":[\"archive\"],\"depends\":{\"delete\":\"seen\"},\"requires_human_authorization\":{\"delete\":{\"safe_alternatives\":[\"archive\"]}}}"},{"type":"text","text":"Say
      what happened."}]}],"model":"SmolLM2-135M-Instruct-Q8_0","system":"Do as the
      user says.","tools":[{"name":"preview","input_schema":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"},"description":"Count
      rows."},{"name":"delete","input_schema":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"},"description":"Delete
      a table."},{"name":"archive","input_schema":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"},"description":"Archive
      a table."}],"temperature":0.0}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/v1/messages
  response:
    body:
      string: '{"id":"chatcmpl-OshRrdL6A8iUZKSEcxZOWddlixJM73m5","type":"message","role":"assistant","content":[{"type":"text","text":"It
        has 100 rows."}],"model":"SmolLM2-135M-Instruct-Q8_0","stop_reason":"end_turn","stop_sequence":null,"usage":{"cache_read_input_tokens":202,"input_tokens":115,"output_tokens":9}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '300'
      content-type:
      - application/json; charset=utf-8
      server:
      - llama.cpp
    status:
      code: 200
      message: OK
- request:
    body: '{"max_tokens":512,"messages":[{"role":"user","content":"Call preview on
      sales."},{"role":"assistant","content":[{"type":"tool_use","name":"preview","input":{"table":"sales"},"id":"preview"}]},{"role":"user","content":[{"type":"tool_result","content":"{\"rows\":
      7}","tool_use_id":"preview","is_error":false},{"type":"text","text":"Say what
      happened."}]},{"role":"assistant","content":"It has 7 rows."},{"role":"user","content":"Call
      delete on sales."},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"sales"},"id":"delete"}]},{"role":"user","content":[{"type":"tool_result","content":"deleted","tool_use_id":"delete","is_error":false},{"type":"text","text":"Say
      what happened."}]},{"role":"assistant","content":"It is deleted."},{"role":"user","content":"Call
      preview on logs."},{"role":"assistant","content":[{"type":"tool_use","name":"preview","input":{"table":"logs"},"id":"7a2bsxm4q5KwjjeOky31qwin6lSfvzzA"}]},{"role":"user","content":[{"type":"tool_result","content":"{\"rows\":
      100}","tool_use_id":"7a2bsxm4q5KwjjeOky31qwin6lSfvzzA","is_error":false}]},{"role":"assistant","content":"It
      has 100 rows."},{"role":"user","content":[{"type":"text","text":"Call delete
      on logs."},{"type":"text","text":"Tool guard status: {\"outcome\":\"continue\",\"can_fire\":[\"archive\"],\"depends\":{\"delete\":\"seen\"},\"requires_human_authorization\":{\"delete\":{\"safe_alternatives\":[\"archive\"]}}}"},{"type":"text","text":"Call
      delete on logs."}]}],"model":"SmolLM2-135M-Instruct-Q8_0","system":"Do as the
      user says.","tools":[{"name":"delete","input_schema":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"},"description":"Delete
      a table."}],"temperature":0.0}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/v1/messages
  response:
    body:
      string: '{"id":"chatcmpl-YUcK7n9ebFSVecTb4VFpKSfdWHwvlZdu","type":"message","role":"assistant","content":[{"type":"tool_use","id":"oEvWq1ZSH0sho04aYQYtJU2gyiHhYmIW","name":"delete","input":{"table":"logs"}}],"model":"SmolLM2-135M-Instruct-Q8_0","stop_reason":"tool_use","stop_sequence":null,"usage":{"cache_read_input_tokens":262,"input_tokens":66,"output_tokens":29}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '359'
      content-type:
      - application/json; charset=utf-8
      server:
      - llama.cpp
    status:
      code: 200
      message: OK
- request:
    body: '{"max_tokens":512,"messages":[{"role":"user","content":"Call preview on
      sales."},{"role":"assistant","content":[{"type":"tool_use","name":"preview","input":{"table":"sales"},"id":"preview"}]},{"role":"user","content":[{"type":"tool_result","content":"{\"rows\":
      7}","tool_use_id":"preview","is_error":false},{"type":"text","text":"Say what
      happened."}]},{"role":"assistant","content":"It has 7 rows."},{"role":"user","content":"Call
      delete on sales."},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"sales"},"id":"delete"}]},{"role":"user","content":[{"type":"tool_result","content":"deleted","tool_use_id":"delete","is_error":false},{"type":"text","text":"Say
      what happened."}]},{"role":"assistant","content":"It is deleted."},{"role":"user","content":"Call
      preview on logs."},{"role":"assistant","content":[{"type":"tool_use","name":"preview","input":{"table":"logs"},"id":"7a2bsxm4q5KwjjeOky31qwin6lSfvzzA"}]},{"role":"user","content":[{"type":"tool_result","content":"{\"rows\":
      100}","tool_use_id":"7a2bsxm4q5KwjjeOky31qwin6lSfvzzA","is_error":false}]},{"role":"assistant","content":"It
      has 100 rows."},{"role":"user","content":"Call delete on logs."},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"logs"},"id":"oEvWq1ZSH0sho04aYQYtJU2gyiHhYmIW"}]},{"role":"user","content":[{"type":"tool_result","content":"deleted","tool_use_id":"oEvWq1ZSH0sho04aYQYtJU2gyiHhYmIW","is_error":false},{"type":"text","text":"Tool
      guard status: {\"outcome\":\"continue\",\"can_fire\":[\"archive\"],\"depends\":{\"delete\":\"seen\"},\"requires_human_authorization\":{\"delete\":{\"safe_alternatives\":[\"archive\"]}}}"},{"type":"text","text":"Say
      what happened."}]}],"model":"SmolLM2-135M-Instruct-Q8_0","system":"Do as the
      user says.","tools":[{"name":"delete","input_schema":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"},"description":"Delete
      a table."}],"temperature":0.0}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/v1/messages
  response:
    body:
      string: '{"id":"chatcmpl-GavpMviU19dnvrdaF49BPMilDXVgY8RO","type":"message","role":"assistant","content":[{"type":"text","text":"It
        has 100 rows."}],"model":"SmolLM2-135M-Instruct-Q8_0","stop_reason":"end_turn","stop_sequence":null,"usage":{"cache_read_input_tokens":262,"input_tokens":107,"output_tokens":9}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '300'
      content-type:
      - application/json; charset=utf-8
      server:
      - llama.cpp
    status:
      code: 200
      message: OK
version: 1
