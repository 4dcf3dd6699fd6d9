interactions:
- request:
    body: '{"max_tokens":512,"messages":[{"role":"user","content":"How many rows are
      in the table logs?"}],"model":"granite-4.0-350m","stream":true,"system":"You
      look after the tables of a database.","tools":[{"name":"preview","input_schema":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"},"description":"Count
      rows."},{"name":"delete","input_schema":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"},"description":"Delete
      a table. Call preview first."},{"name":"archive","input_schema":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"},"description":"Archive
      a table."}],"temperature":0.0}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/v1/messages
  response:
    body:
      string: 'event: message_start

        data: {"type":"message_start","message":{"id":"chatcmpl-nQFMwUfkoGjG68gpTQBDKBXxd27YAGxW","type":"message","role":"assistant","content":[],"model":"granite-4.0-350m","stop_reason":null,"stop_sequence":null,"usage":{"cache_read_input_tokens":300,"input_tokens":1,"output_tokens":0}}}


        event: content_block_start

        data: {"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"kFhiMAPrboPqYQOsrlvsiSavRFXc3Vch","name":"preview"}}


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

        data: {"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"\"}"}}


        event: content_block_stop

        data: {"type":"content_block_stop","index":0}


        event: message_delta

        data: {"type":"message_delta","delta":{"stop_reason":"tool_use","stop_sequence":null},"usage":{"output_tokens":19}}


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
    http_version: HTTP/1.1
    status:
      code: 200
      message: OK
- request:
    body: '{"max_tokens":512,"messages":[{"role":"user","content":"How many rows are
      in the table logs?"},{"role":"assistant","content":[{"type":"tool_use","name":"preview","input":{"table":"logs"},"id":"kFhiMAPrboPqYQOsrlvsiSavRFXc3Vch"}]},{"role":"user","content":[{"type":"tool_result","content":"{\"rows\":
      100}","tool_use_id":"kFhiMAPrboPqYQOsrlvsiSavRFXc3Vch","is_error":false}]}],"model":"granite-4.0-350m","stream":true,"system":"You
      look after the tables of a database.","tools":[{"name":"preview","input_schema":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"},"description":"Count
      rows."},{"name":"delete","input_schema":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"},"description":"Delete
      a table. Call preview first."},{"name":"archive","input_schema":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"},"description":"Archive
      a table."}],"temperature":0.0}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/v1/messages
  response:
    body:
      string: 'event: message_start

        data: {"type":"message_start","message":{"id":"chatcmpl-yMqwFcvLpRAZaO75DAmlLd0qbWMh6t2u","type":"message","role":"assistant","content":[],"model":"granite-4.0-350m","stop_reason":null,"stop_sequence":null,"usage":{"cache_read_input_tokens":319,"input_tokens":20,"output_tokens":0}}}


        event: content_block_start

        data: {"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"The"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        table"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        logs"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        contains"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        **"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"100"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        rows"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"**"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"."}}


        event: content_block_stop

        data: {"type":"content_block_stop","index":0}


        event: message_delta

        data: {"type":"message_delta","delta":{"stop_reason":"end_turn","stop_sequence":null},"usage":{"output_tokens":10}}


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
    http_version: HTTP/1.1
    status:
      code: 200
      message: OK
version: 1
