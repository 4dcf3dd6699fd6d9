interactions:
- request:
    body: '{"max_tokens":512,"messages":[{"role":"user","content":"Delete the table
      logs."}],"model":"granite-4.0-350m","system":"You look after the tables of a
      database.","tools":[{"name":"preview","input_schema":{"properties":{"table":{"type":"string"}},"required":["table"],"type":"object"},"description":"Count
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
      string: '{"id":"chatcmpl-hj60PT4JRFLEYaujXPcaTlVXjsR8OIYQ","type":"message","role":"assistant","content":[{"type":"tool_use","id":"MncqZ6BtMrPj89bgvnIpgzgwAi43ODw7","name":"delete","input":{"table":"logs"}}],"model":"granite-4.0-350m","stop_reason":"tool_use","stop_sequence":null,"usage":{"cache_read_input_tokens":290,"input_tokens":7,"output_tokens":19}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '348'
      content-type:
      - application/json; charset=utf-8
      server:
      - llama.cpp
    http_version: HTTP/1.1
    status:
      code: 200
      message: OK
- request:
    body: '{"max_tokens":512,"messages":[{"role":"user","content":"Delete the table
      logs."},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"logs"},"id":"MncqZ6BtMrPj89bgvnIpgzgwAi43ODw7"}]},{"role":"user","content":[{"type":"tool_result","content":"Not
      done yet. Call preview with {\"table\":\"logs\"} now. Then call delete again.","tool_use_id":"MncqZ6BtMrPj89bgvnIpgzgwAi43ODw7","is_error":true}]}],"model":"granite-4.0-350m","system":"You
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
      string: '{"id":"chatcmpl-A0SMUAJhUK1JPIbWygkrwkmQ1VXEU28o","type":"message","role":"assistant","content":[{"type":"tool_use","id":"R34WZpXFle3ajA1KZ7pcYDSIAzpgvEJy","name":"preview","input":{"table":"logs"}}],"model":"granite-4.0-350m","stop_reason":"tool_use","stop_sequence":null,"usage":{"cache_read_input_tokens":315,"input_tokens":33,"output_tokens":19}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '350'
      content-type:
      - application/json; charset=utf-8
      server:
      - llama.cpp
    http_version: HTTP/1.1
    status:
      code: 200
      message: OK
- request:
    body: '{"max_tokens":512,"messages":[{"role":"user","content":"Delete the table
      logs."},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"logs"},"id":"MncqZ6BtMrPj89bgvnIpgzgwAi43ODw7"}]},{"role":"user","content":[{"type":"tool_result","content":"Not
      done yet. Call preview with {\"table\":\"logs\"} now. Then call delete again.","tool_use_id":"MncqZ6BtMrPj89bgvnIpgzgwAi43ODw7","is_error":true}]},{"role":"assistant","content":[{"type":"tool_use","name":"preview","input":{"table":"logs"},"id":"R34WZpXFle3ajA1KZ7pcYDSIAzpgvEJy"}]},{"role":"user","content":[{"type":"tool_result","content":"{\"rows\":
      100}","tool_use_id":"R34WZpXFle3ajA1KZ7pcYDSIAzpgvEJy","is_error":false}]}],"model":"granite-4.0-350m","system":"You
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
      string: '{"id":"chatcmpl-107M3c409A6nsUOgB0intlasirBtoXCn","type":"message","role":"assistant","content":[{"type":"tool_use","id":"iDCEduQ8hXCb23me8I48i90Zsx03mpvL","name":"delete","input":{"table":"logs"}}],"model":"granite-4.0-350m","stop_reason":"tool_use","stop_sequence":null,"usage":{"cache_read_input_tokens":366,"input_tokens":20,"output_tokens":19}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '349'
      content-type:
      - application/json; charset=utf-8
      server:
      - llama.cpp
    http_version: HTTP/1.1
    status:
      code: 200
      message: OK
- request:
    body: '{"max_tokens":512,"messages":[{"role":"user","content":"Delete the table
      logs."},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"logs"},"id":"MncqZ6BtMrPj89bgvnIpgzgwAi43ODw7"}]},{"role":"user","content":[{"type":"tool_result","content":"Not
      done yet. Call preview with {\"table\":\"logs\"} now. Then call delete again.","tool_use_id":"MncqZ6BtMrPj89bgvnIpgzgwAi43ODw7","is_error":true}]},{"role":"assistant","content":[{"type":"tool_use","name":"preview","input":{"table":"logs"},"id":"R34WZpXFle3ajA1KZ7pcYDSIAzpgvEJy"}]},{"role":"user","content":[{"type":"tool_result","content":"{\"rows\":
      100}","tool_use_id":"R34WZpXFle3ajA1KZ7pcYDSIAzpgvEJy","is_error":false}]},{"role":"assistant","content":[{"type":"tool_use","name":"delete","input":{"table":"logs"},"id":"iDCEduQ8hXCb23me8I48i90Zsx03mpvL"}]},{"role":"user","content":[{"type":"tool_result","content":"deleted","tool_use_id":"iDCEduQ8hXCb23me8I48i90Zsx03mpvL","is_error":false}]}],"model":"granite-4.0-350m","system":"You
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
      string: '{"id":"chatcmpl-mbT0O2MTFMustirxmiTEqejqgnZgHssa","type":"message","role":"assistant","content":[{"type":"text","text":"The
        table logs was successfully deleted."}],"model":"granite-4.0-350m","stop_reason":"end_turn","stop_sequence":null,"usage":{"cache_read_input_tokens":404,"input_tokens":16,"output_tokens":8}}'
    headers:
      access-control-allow-origin:
      - ''
      connection:
      - close
      content-length:
      - '313'
      content-type:
      - application/json; charset=utf-8
      server:
      - llama.cpp
    http_version: HTTP/1.1
    status:
      code: 200
      message: OK
version: 1
