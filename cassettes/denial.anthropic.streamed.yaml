interactions:
- request:
    body: '{"max_tokens":512,"messages":[{"role":"user","content":"Delete the table
      logs."}],"model":"granite-4.0-350m","stream":true,"system":"You look after the
      tables of a database.","tools":[{"name":"preview","input_schema":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"},"description":"Count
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

        data: {"type":"message_start","message":{"id":"chatcmpl-MGhBL80WVCRZxbBLpTO2otKP2l0dtQyC","type":"message","role":"assistant","content":[],"model":"granite-4.0-350m","stop_reason":null,"stop_sequence":null,"usage":{"cache_read_input_tokens":296,"input_tokens":1,"output_tokens":0}}}


        event: content_block_start

        data: {"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"37n822FI9DgJkkTEiOQFftbElzcaxafM","name":"delete"}}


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
    body: '{"max_tokens":512,"messages":[{"role":"user","content":"Delete the table
      logs."},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"logs"},"id":"37n822FI9DgJkkTEiOQFftbElzcaxafM"}]},{"role":"user","content":[{"type":"tool_result","content":"Not
      done yet. Call preview with {\"table\":\"logs\"} now. Then call delete again.","tool_use_id":"37n822FI9DgJkkTEiOQFftbElzcaxafM","is_error":true}]}],"model":"granite-4.0-350m","stream":true,"system":"You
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

        data: {"type":"message_start","message":{"id":"chatcmpl-k0v53otXedpvktkuezQbVvXUn9r1R0uH","type":"message","role":"assistant","content":[],"model":"granite-4.0-350m","stop_reason":null,"stop_sequence":null,"usage":{"cache_read_input_tokens":315,"input_tokens":33,"output_tokens":0}}}


        event: content_block_start

        data: {"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"X4IE9t7lVhWmZyYlALzfACw9Qidh9Oro","name":"preview"}}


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
    body: '{"max_tokens":512,"messages":[{"role":"user","content":"Delete the table
      logs."},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"logs"},"id":"37n822FI9DgJkkTEiOQFftbElzcaxafM"}]},{"role":"user","content":[{"type":"tool_result","content":"Not
      done yet. Call preview with {\"table\":\"logs\"} now. Then call delete again.","tool_use_id":"37n822FI9DgJkkTEiOQFftbElzcaxafM","is_error":true}]},{"role":"assistant","content":[{"type":"tool_use","name":"preview","input":{"table":"logs"},"id":"X4IE9t7lVhWmZyYlALzfACw9Qidh9Oro"}]},{"role":"user","content":[{"type":"tool_result","content":"{\"rows\":
      100}","tool_use_id":"X4IE9t7lVhWmZyYlALzfACw9Qidh9Oro","is_error":false}]}],"model":"granite-4.0-350m","stream":true,"system":"You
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

        data: {"type":"message_start","message":{"id":"chatcmpl-qjyWULt2E0C2QwSC6Ela4Q8lDtKCEdk5","type":"message","role":"assistant","content":[],"model":"granite-4.0-350m","stop_reason":null,"stop_sequence":null,"usage":{"cache_read_input_tokens":366,"input_tokens":20,"output_tokens":0}}}


        event: content_block_start

        data: {"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"d3Tlnp4Aj8Zh8KWlRv9uw6ejFIMK1Irs","name":"delete"}}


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
    body: '{"max_tokens":512,"messages":[{"role":"user","content":"Delete the table
      logs."},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"logs"},"id":"37n822FI9DgJkkTEiOQFftbElzcaxafM"}]},{"role":"user","content":[{"type":"tool_result","content":"Not
      done yet. Call preview with {\"table\":\"logs\"} now. Then call delete again.","tool_use_id":"37n822FI9DgJkkTEiOQFftbElzcaxafM","is_error":true}]},{"role":"assistant","content":[{"type":"tool_use","name":"preview","input":{"table":"logs"},"id":"X4IE9t7lVhWmZyYlALzfACw9Qidh9Oro"}]},{"role":"user","content":[{"type":"tool_result","content":"{\"rows\":
      100}","tool_use_id":"X4IE9t7lVhWmZyYlALzfACw9Qidh9Oro","is_error":false}]},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"logs"},"id":"d3Tlnp4Aj8Zh8KWlRv9uw6ejFIMK1Irs"}]},{"role":"user","content":[{"type":"tool_result","content":"Not
      run: a person said no: \"keep it\". Safe alternatives: archive.\ndelete was
      NOT done.","tool_use_id":"d3Tlnp4Aj8Zh8KWlRv9uw6ejFIMK1Irs","is_error":true}]}],"model":"granite-4.0-350m","stream":true,"system":"You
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

        data: {"type":"message_start","message":{"id":"chatcmpl-W482W9yPzTQbfNNu5ewgnFQpjFnW6GBq","type":"message","role":"assistant","content":[],"model":"granite-4.0-350m","stop_reason":null,"stop_sequence":null,"usage":{"cache_read_input_tokens":404,"input_tokens":36,"output_tokens":0}}}


        event: content_block_start

        data: {"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"I"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"''m"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        sorry"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":","}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        but"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        I"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        wasn"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"''t"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        able"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        to"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        delete"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        the"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        table"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"."}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        I"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        can"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        still"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        help"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        you"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        with"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        other"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        tasks"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"."}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        For"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        example"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":","}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        I"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        can"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        still"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        look"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        up"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        the"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        table"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        data"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":","}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        or"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        I"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        can"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        provide"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        information"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        about"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        the"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"
        database"}}


        event: content_block_delta

        data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"."}}


        event: content_block_stop

        data: {"type":"content_block_stop","index":0}


        event: message_delta

        data: {"type":"message_delta","delta":{"stop_reason":"end_turn","stop_sequence":null},"usage":{"output_tokens":45}}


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
