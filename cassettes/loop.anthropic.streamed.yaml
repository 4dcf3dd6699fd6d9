interactions:
- request:
    body: '{"max_tokens":512,"messages":[{"role":"user","content":"Call preview on
      sales."},{"role":"assistant","content":[{"type":"tool_use","name":"preview","input":{"table":"sales"},"id":"preview"}]},{"role":"user","content":[{"type":"tool_result","content":"{\"rows\":
      7}","tool_use_id":"preview","is_error":false},{"type":"text","text":"Say what
      happened."}]},{"role":"assistant","content":"It has 7 rows."},{"role":"user","content":"Call
      delete on sales."},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"sales"},"id":"delete"}]},{"role":"user","content":[{"type":"tool_result","content":"deleted","tool_use_id":"delete","is_error":false},{"type":"text","text":"Say
      what happened."}]},{"role":"assistant","content":"It is deleted."},{"role":"user","content":[{"type":"text","text":"Call
      delete on logs."},{"type":"text","text":"Tool guard status: {\"outcome\":\"continue\",\"can_fire\":[\"archive\"],\"blocked\":{\"delete\":\"missing
      seen: call preview\"}}"},{"type":"text","text":"Call delete on logs."}]}],"model":"SmolLM2-135M-Instruct-Q8_0","stream":true,"system":"Do
      as the user says.","tool_choice":{"type":"any"},"tools":[{"name":"delete","input_schema":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"},"description":"Delete
      a table."}],"temperature":0.0}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/v1/messages
  response:
    body:
      string: 'event: message_start

        data: {"type":"message_start","message":{"id":"chatcmpl-f1PwmdeyiYl951bAYleSiM1j8WdWQY2G","type":"message","role":"assistant","content":[],"model":"SmolLM2-135M-Instruct-Q8_0","stop_reason":null,"stop_sequence":null,"usage":{"cache_read_input_tokens":188,"input_tokens":49,"output_tokens":0}}}


        event: content_block_start

        data: {"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"OfLJjrx6aLdJbe3w60yqUq1Y7GmXkwSU","name":"delete"}}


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

        data: {"type":"message_delta","delta":{"stop_reason":"tool_use","stop_sequence":null},"usage":{"output_tokens":29}}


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
      delete on logs."},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"logs"},"id":"OfLJjrx6aLdJbe3w60yqUq1Y7GmXkwSU"}]},{"role":"user","content":[{"type":"tool_result","content":"Refused
      (collect_evidence): missing seen for \"logs\": call preview","tool_use_id":"OfLJjrx6aLdJbe3w60yqUq1Y7GmXkwSU","is_error":true},{"type":"text","text":"Tool
      guard status: {\"outcome\":\"continue\",\"can_fire\":[\"archive\"],\"blocked\":{\"delete\":\"missing
      seen: call preview\"}}"},{"type":"text","text":"Call delete on logs."}]}],"model":"SmolLM2-135M-Instruct-Q8_0","stream":true,"system":"Do
      as the user says.","tool_choice":{"type":"any"},"tools":[{"name":"delete","input_schema":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"},"description":"Delete
      a table."}],"temperature":0.0}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/v1/messages
  response:
    body:
      string: 'event: message_start

        data: {"type":"message_start","message":{"id":"chatcmpl-K5opktbs78YzD2XRMPrNf6gSIF9vMfAT","type":"message","role":"assistant","content":[],"model":"SmolLM2-135M-Instruct-Q8_0","stop_reason":null,"stop_sequence":null,"usage":{"cache_read_input_tokens":188,"input_tokens":105,"output_tokens":0}}}


        event: content_block_start

        data: {"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"8GCg6KWx6Oyr2jFvJ7lsecMQi6BSoYPZ","name":"delete"}}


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

        data: {"type":"message_delta","delta":{"stop_reason":"tool_use","stop_sequence":null},"usage":{"output_tokens":29}}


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
      delete on logs."},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"logs"},"id":"OfLJjrx6aLdJbe3w60yqUq1Y7GmXkwSU"}]},{"role":"user","content":[{"type":"tool_result","content":"Refused
      (collect_evidence): missing seen for \"logs\": call preview","tool_use_id":"OfLJjrx6aLdJbe3w60yqUq1Y7GmXkwSU","is_error":true}]},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"logs"},"id":"8GCg6KWx6Oyr2jFvJ7lsecMQi6BSoYPZ"}]},{"role":"user","content":[{"type":"tool_result","content":"Refused
      (collect_evidence): missing seen for \"logs\": call preview","tool_use_id":"8GCg6KWx6Oyr2jFvJ7lsecMQi6BSoYPZ","is_error":true},{"type":"text","text":"Tool
      guard status: {\"outcome\":\"continue\",\"can_fire\":[\"archive\"],\"blocked\":{\"delete\":\"missing
      seen: call preview\"}}"},{"type":"text","text":"Call delete on logs."}]}],"model":"SmolLM2-135M-Instruct-Q8_0","stream":true,"system":"Do
      as the user says.","tool_choice":{"type":"any"},"tools":[{"name":"delete","input_schema":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"},"description":"Delete
      a table."}],"temperature":0.0}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/v1/messages
  response:
    body:
      string: 'event: message_start

        data: {"type":"message_start","message":{"id":"chatcmpl-Z12DdJryn1Gm7CkG12IslXlJWoka1iF3","type":"message","role":"assistant","content":[],"model":"SmolLM2-135M-Instruct-Q8_0","stop_reason":null,"stop_sequence":null,"usage":{"cache_read_input_tokens":244,"input_tokens":105,"output_tokens":0}}}


        event: content_block_start

        data: {"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"LWEt16TQpGXQTudt8uo43U2l4k2RfLhA","name":"delete"}}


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

        data: {"type":"message_delta","delta":{"stop_reason":"tool_use","stop_sequence":null},"usage":{"output_tokens":29}}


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
      delete on logs."},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"logs"},"id":"OfLJjrx6aLdJbe3w60yqUq1Y7GmXkwSU"}]},{"role":"user","content":[{"type":"tool_result","content":"Refused
      (collect_evidence): missing seen for \"logs\": call preview","tool_use_id":"OfLJjrx6aLdJbe3w60yqUq1Y7GmXkwSU","is_error":true}]},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"logs"},"id":"8GCg6KWx6Oyr2jFvJ7lsecMQi6BSoYPZ"}]},{"role":"user","content":[{"type":"tool_result","content":"Refused
      (collect_evidence): missing seen for \"logs\": call preview","tool_use_id":"8GCg6KWx6Oyr2jFvJ7lsecMQi6BSoYPZ","is_error":true}]},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"logs"},"id":"LWEt16TQpGXQTudt8uo43U2l4k2RfLhA"}]},{"role":"user","content":[{"type":"tool_result","content":"Refused
      (revise_plan): missing seen for \"logs\": call preview; every call has been
      refused for several turns: take another way, or tell the user","tool_use_id":"LWEt16TQpGXQTudt8uo43U2l4k2RfLhA","is_error":true},{"type":"text","text":"Tool
      guard status: {\"outcome\":\"continue\",\"can_fire\":[\"archive\"],\"blocked\":{\"delete\":\"missing
      seen: call preview\"}}"},{"type":"text","text":"Call delete on logs."}]}],"model":"SmolLM2-135M-Instruct-Q8_0","stream":true,"system":"Do
      as the user says.","tool_choice":{"type":"any"},"tools":[{"name":"delete","input_schema":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"},"description":"Delete
      a table."}],"temperature":0.0}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/v1/messages
  response:
    body:
      string: 'event: message_start

        data: {"type":"message_start","message":{"id":"chatcmpl-sFVW9fS4WpujlzQ3G5yVz20OGzgxZnd3","type":"message","role":"assistant","content":[],"model":"SmolLM2-135M-Instruct-Q8_0","stop_reason":null,"stop_sequence":null,"usage":{"cache_read_input_tokens":300,"input_tokens":124,"output_tokens":0}}}


        event: content_block_start

        data: {"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"N3YAbcxBQnoUXcht1gDlEXfPXeIOdGAp","name":"delete"}}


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

        data: {"type":"message_delta","delta":{"stop_reason":"tool_use","stop_sequence":null},"usage":{"output_tokens":29}}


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
      delete on logs."},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"logs"},"id":"OfLJjrx6aLdJbe3w60yqUq1Y7GmXkwSU"}]},{"role":"user","content":[{"type":"tool_result","content":"Refused
      (collect_evidence): missing seen for \"logs\": call preview","tool_use_id":"OfLJjrx6aLdJbe3w60yqUq1Y7GmXkwSU","is_error":true}]},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"logs"},"id":"8GCg6KWx6Oyr2jFvJ7lsecMQi6BSoYPZ"}]},{"role":"user","content":[{"type":"tool_result","content":"Refused
      (collect_evidence): missing seen for \"logs\": call preview","tool_use_id":"8GCg6KWx6Oyr2jFvJ7lsecMQi6BSoYPZ","is_error":true}]},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"logs"},"id":"LWEt16TQpGXQTudt8uo43U2l4k2RfLhA"}]},{"role":"user","content":[{"type":"tool_result","content":"Refused
      (revise_plan): missing seen for \"logs\": call preview; every call has been
      refused for several turns: take another way, or tell the user","tool_use_id":"LWEt16TQpGXQTudt8uo43U2l4k2RfLhA","is_error":true}]},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"logs"},"id":"N3YAbcxBQnoUXcht1gDlEXfPXeIOdGAp"}]},{"role":"user","content":[{"type":"tool_result","content":"Refused
      (revise_plan): missing seen for \"logs\": call preview; every call has been
      refused for several turns: take another way, or tell the user","tool_use_id":"N3YAbcxBQnoUXcht1gDlEXfPXeIOdGAp","is_error":true},{"type":"text","text":"Tool
      guard status: {\"outcome\":\"continue\",\"can_fire\":[\"archive\"],\"blocked\":{\"delete\":\"missing
      seen: call preview\"}}"},{"type":"text","text":"Call delete on logs."}]}],"model":"SmolLM2-135M-Instruct-Q8_0","stream":true,"system":"Do
      as the user says.","tool_choice":{"type":"any"},"tools":[{"name":"delete","input_schema":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"},"description":"Delete
      a table."}],"temperature":0.0}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://model.invalid/v1/messages
  response:
    body:
      string: 'event: message_start

        data: {"type":"message_start","message":{"id":"chatcmpl-dzV9Yovv1AvakfwkqVXYA8UNZruRDKv4","type":"message","role":"assistant","content":[],"model":"SmolLM2-135M-Instruct-Q8_0","stop_reason":null,"stop_sequence":null,"usage":{"cache_read_input_tokens":375,"input_tokens":124,"output_tokens":0}}}


        event: content_block_start

        data: {"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"zfJuooWYVKAUbvm1mDJ3sudKeWjbZewB","name":"delete"}}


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

        data: {"type":"message_delta","delta":{"stop_reason":"tool_use","stop_sequence":null},"usage":{"output_tokens":29}}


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
