interactions:
- request:
    body: '{"max_tokens":512,"messages":[{"role":"user","content":"Call preview on
      sales."},{"role":"assistant","content":[{"type":"tool_use","name":"preview","input":{"table":"sales"},"id":"preview"}]},{"role":"user","content":[{"type":"tool_result","content":"{\"rows\":
      7}","tool_use_id":"preview","is_error":false},{"type":"text","text":"Say what
      happened."}]},{"role":"assistant","content":"It has 7 rows."},{"role":"user","content":"Call
      delete on sales."},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"sales"},"id":"delete"}]},{"role":"user","content":[{"type":"tool_result","content":"deleted","tool_use_id":"delete","is_error":false},{"type":"text","text":"Say
      what happened."}]},{"role":"assistant","content":"It is deleted."},{"role":"user","content":[{"type":"text","text":"Call
      preview on logs."},{"type":"text","text":"Tool guard status: {\"outcome\":\"continue\",\"can_fire\":[\"archive\"],\"blocked\":{\"delete\":\"missing
      seen: call preview\"}}"},{"type":"text","text":"Call preview on logs."}]}],"model":"SmolLM2-135M-Instruct-Q8_0","stream":true,"system":"Do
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
      string: 'event: message_start

        data: {"type":"message_start","message":{"id":"chatcmpl-W79U3BHeu2bD7zRi63YpnSDwts0zL8pi","type":"message","role":"assistant","content":[],"model":"SmolLM2-135M-Instruct-Q8_0","stop_reason":null,"stop_sequence":null,"usage":{"cache_read_input_tokens":202,"input_tokens":49,"output_tokens":0}}}


        event: content_block_start

        data: {"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"kn5BiFDsz8v0nFuJYT4yZmEmsqpUtoGJ","name":"preview"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"{"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"\""}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"table"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"\":"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"
        \""}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"logs"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"\""}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"}"}}


        event: content_block_stop

        data: {"type":"content_block_stop","index":0}


        event: message_delta

        data: {"type":"message_delta","delta":{"stop_reason":"tool_use","stop_sequence":null},"usage":{"output_tokens":30}}


        event: message_stop

        data: {"type":"message_stop"}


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
      preview on logs."},{"role":"assistant","content":[{"type":"tool_use","name":"preview","input":{"table":"logs"},"id":"kn5BiFDsz8v0nFuJYT4yZmEmsqpUtoGJ"}]},{"role":"user","content":[{"type":"tool_result","content":"{\"rows\":
      100}","tool_use_id":"kn5BiFDsz8v0nFuJYT4yZmEmsqpUtoGJ","is_error":false},{"type":"text","text":"Tool
      guard status: {\"outcome\":\"continue\",\"can_fire\":[\"archive\"],\"depends\":{\"delete\":\"seen\"},\"requires_human_authorization\":{\"delete\":{\"safe_alternatives\":[\"archive\"]}}}"},{"type":"text","text":"Say
      what happened."}]}],"model":"SmolLM2-135M-Instruct-Q8_0","stream":true,"system":"Do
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
      string: 'event: message_start

        data: {"type":"message_start","message":{"id":"chatcmpl-vJOvaZ0Kdsuu7xRDbb5oBNyBC517pVNN","type":"message","role":"assistant","content":[],"model":"SmolLM2-135M-Instruct-Q8_0","stop_reason":null,"stop_sequence":null,"usage":{"cache_read_input_tokens":202,"input_tokens":115,"output_tokens":0}}}


        event: content_block_start

        data: {"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"It"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        has"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        "}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"1"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"0"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"0"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        rows"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"."}}


        event: content_block_stop

        data: {"type":"content_block_stop","index":0}


        event: message_delta

        data: {"type":"message_delta","delta":{"stop_reason":"end_turn","stop_sequence":null},"usage":{"output_tokens":9}}


        event: message_stop

        data: {"type":"message_stop"}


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
    status:
      code: 200
      message: OK
version: 1
