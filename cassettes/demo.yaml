interactions:
- request:
    body: null
    headers:
      X-Rebut-Agent:
      - finder/security/0
    method: POST
    uri: http://cassette.invalid/v1
  response:
    body:
      string: '{"id": "relay-0002", "created": 1799063576, "model": "model-written",
        "object": "chat.completion", "choices": [{"index": 0, "message": {"role":
        "assistant", "content": null, "tool_calls": [{"index": 0, "id": "call_0002_0",
        "type": "function", "function": {"name": "report_findings", "arguments": "{\"findings\":
        [{\"title\": \"The sort query parameter is interpolated into SQL, allowing
        injection\", \"severity\": \"critical\", \"file\": \"shop/orders.py\", \"line\":
        16, \"quote\": \"query = f\\\"SELECT id, total FROM orders WHERE customer
        = ? ORDER BY {sort}, id LIMIT ? OFFSET ?\\\"\", \"scenario\": \"A customer
        controls the query string. order_history (shop/views.py line 9) passes params.get(\\\"sort\\\",
        \\\"id\\\") unchecked to list_orders, which puts it in the ORDER BY clause.
        A customer with two orders requests sort=CASE WHEN (SELECT total FROM orders
        WHERE customer = ''bob'' LIMIT 1) > 100 THEN id ELSE -id END. Their orders
        come back ascending if the condition is true and descending otherwise, so
        repeated requests reveal other customers'' orders or any other data the connection
        can read. Only known sort columns should be accepted.\", \"fix\": \"Allow-list
        the column before building the query: sort = sort if sort in (\\\"id\\\",
        \\\"total\\\") else \\\"id\\\".\"}]}"}}]}, "finish_reason": "tool_calls"}],
        "usage": {"prompt_tokens": 2019, "completion_tokens": 288, "total_tokens":
        2307}}'
    headers:
      content-type:
      - application/json
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      X-Rebut-Agent:
      - finder/correctness/0
    method: POST
    uri: http://cassette.invalid/v1
  response:
    body:
      string: '{"id": "relay-0001", "created": 1799063576, "model": "model-written",
        "object": "chat.completion", "choices": [{"index": 0, "message": {"role":
        "assistant", "content": null, "tool_calls": [{"index": 0, "id": "call_0001_0",
        "type": "function", "function": {"name": "report_findings", "arguments": "{\"findings\":
        [{\"title\": \"An extra empty page is counted when the total is a multiple
        of the page size\", \"severity\": \"major\", \"file\": \"shop/orders.py\",
        \"line\": 12, \"quote\": \"return count_orders(db, customer) // PAGE_SIZE
        + 1\", \"scenario\": \"A customer has exactly 20 orders. page_count returns
        20 // 20 + 1 = 2, where the old code returned 1. order_history reports pages=2,
        and page=2 queries OFFSET 20 and returns no orders. It should report one page
        and clamp to it. The same happens for 40, 60 and so on.\", \"fix\": \"return
        max(1, (count_orders(db, customer) + PAGE_SIZE - 1) // PAGE_SIZE)\"}, {\"title\":
        \"An unchecked sort value goes into the SQL, causing crashes and injection\",
        \"severity\": \"critical\", \"file\": \"shop/orders.py\", \"line\": 16, \"quote\":
        \"query = f\\\"SELECT id, total FROM orders WHERE customer = ? ORDER BY {sort},
        id LIMIT ? OFFSET ?\\\"\", \"scenario\": \"order_history passes the query
        string''s sort value unchecked. With params={''sort'': ''''} the query has
        ''ORDER BY , id'' and raises a syntax error; an unknown column raises too.
        A value such as ''(CASE WHEN (SELECT total FROM orders WHERE id=99)>100 THEN
        id ELSE -id END)'' is executed, so the row order reveals another customer''s
        order data. Unsupported values should be rejected or fall back to id.\", \"fix\":
        \"Map sort through a fixed allowlist of columns and directions, falling back
        to id.\"}]}"}}]}, "finish_reason": "tool_calls"}], "usage": {"prompt_tokens":
        2025, "completion_tokens": 394, "total_tokens": 2419}}'
    headers:
      content-type:
      - application/json
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      X-Rebut-Agent:
      - finder/contract/0
    method: POST
    uri: http://cassette.invalid/v1
  response:
    body:
      string: '{"id": "relay-0005", "created": 1799063576, "model": "model-written",
        "object": "chat.completion", "choices": [{"index": 0, "message": {"role":
        "assistant", "content": null, "tool_calls": [{"index": 0, "id": "call_0005_0",
        "type": "function", "function": {"name": "grep", "arguments": "{\"pattern\":
        \"list_orders|page_count|order_history\"}"}}]}, "finish_reason": "tool_calls"}],
        "usage": {"prompt_tokens": 2022, "completion_tokens": 52, "total_tokens":
        2074}}'
    headers:
      content-type:
      - application/json
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      X-Rebut-Agent:
      - finder/intent/0
    method: POST
    uri: http://cassette.invalid/v1
  response:
    body:
      string: '{"id": "relay-0003", "created": 1799063576, "model": "model-written",
        "object": "chat.completion", "choices": [{"index": 0, "message": {"role":
        "assistant", "content": null, "tool_calls": [{"index": 0, "id": "call_0003_0",
        "type": "function", "function": {"name": "report_findings", "arguments": "{\"findings\":
        [{\"title\": \"The simplified page count adds an empty page at multiples of
        the page size\", \"severity\": \"major\", \"file\": \"shop/orders.py\", \"line\":
        12, \"quote\": \"return count_orders(db, customer) // PAGE_SIZE + 1\", \"scenario\":
        \"The brief only asks to ''simplify the page count'', and the docstring promises
        ''How many pages the customer''s orders fill''. With exactly 20 orders, which
        fill one page, the old code returned 1 and the new code returns 2. order_history
        then offers a page 2 with no orders. The same happens at every positive multiple
        of 20.\", \"fix\": \"return max(1, (count_orders(db, customer) + PAGE_SIZE
        - 1) // PAGE_SIZE)\"}]}"}}]}, "finish_reason": "tool_calls"}], "usage": {"prompt_tokens":
        2026, "completion_tokens": 209, "total_tokens": 2235}}'
    headers:
      content-type:
      - application/json
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      X-Rebut-Agent:
      - finder/lifecycle/0
    method: POST
    uri: http://cassette.invalid/v1
  response:
    body:
      string: '{"id": "relay-0004", "created": 1799063576, "model": "model-written",
        "object": "chat.completion", "choices": [{"index": 0, "message": {"role":
        "assistant", "content": null, "tool_calls": [{"index": 0, "id": "call_0004_0",
        "type": "function", "function": {"name": "report_findings", "arguments": "{\"findings\":
        []}"}}]}, "finish_reason": "tool_calls"}], "usage": {"prompt_tokens": 2024,
        "completion_tokens": 46, "total_tokens": 2070}}'
    headers:
      content-type:
      - application/json
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      X-Rebut-Agent:
      - finder/contract/1
    method: POST
    uri: http://cassette.invalid/v1
  response:
    body:
      string: '{"id": "relay-0006", "created": 1799063577, "model": "model-written",
        "object": "chat.completion", "choices": [{"index": 0, "message": {"role":
        "assistant", "content": null, "tool_calls": [{"index": 0, "id": "call_0006_0",
        "type": "function", "function": {"name": "grep", "arguments": "{\"pattern\":
        \"choices|site\\\\.json|routes\"}"}}, {"index": 1, "id": "call_0006_1", "type":
        "function", "function": {"name": "list", "arguments": "{\"path\": \"shop\"}"}}]},
        "finish_reason": "tool_calls"}], "usage": {"prompt_tokens": 2198, "completion_tokens":
        81, "total_tokens": 2279}}'
    headers:
      content-type:
      - application/json
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      X-Rebut-Agent:
      - finder/contract/2
    method: POST
    uri: http://cassette.invalid/v1
  response:
    body:
      string: '{"id": "relay-0007", "created": 1799063578, "model": "model-written",
        "object": "chat.completion", "choices": [{"index": 0, "message": {"role":
        "assistant", "content": null, "tool_calls": [{"index": 0, "id": "call_0007_0",
        "type": "function", "function": {"name": "report_findings", "arguments": "{\"findings\":
        []}"}}]}, "finish_reason": "tool_calls"}], "usage": {"prompt_tokens": 2424,
        "completion_tokens": 46, "total_tokens": 2470}}'
    headers:
      content-type:
      - application/json
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      X-Rebut-Agent:
      - refuter/0c4df6bcc9/0/0
    method: POST
    uri: http://cassette.invalid/v1
  response:
    body:
      string: '{"id": "relay-0008", "created": 1799063681, "model": "model-written",
        "object": "chat.completion", "choices": [{"index": 0, "message": {"role":
        "assistant", "content": null, "tool_calls": [{"index": 0, "id": "call_0008_0",
        "type": "function", "function": {"name": "grep", "arguments": "{\"pattern\":
        \"order_history|list_orders|sort|sqlite|CREATE TABLE\"}"}}, {"index": 1, "id":
        "call_0008_1", "type": "function", "function": {"name": "list", "arguments":
        "{\"path\": \".\"}"}}, {"index": 2, "id": "call_0008_2", "type": "function",
        "function": {"name": "list", "arguments": "{\"path\": \"shop\"}"}}]}, "finish_reason":
        "tool_calls"}], "usage": {"prompt_tokens": 2567, "completion_tokens": 116,
        "total_tokens": 2683}}'
    headers:
      content-type:
      - application/json
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      X-Rebut-Agent:
      - refuter/0c4df6bcc9/0/1
    method: POST
    uri: http://cassette.invalid/v1
  response:
    body:
      string: '{"id": "relay-0010", "created": 1799063687, "model": "model-written",
        "object": "chat.completion", "choices": [{"index": 0, "message": {"role":
        "assistant", "content": null, "tool_calls": [{"index": 0, "id": "call_0010_0",
        "type": "function", "function": {"name": "read", "arguments": "{\"path\":
        \"shop/app.py\"}"}}, {"index": 1, "id": "call_0010_1", "type": "function",
        "function": {"name": "read", "arguments": "{\"path\": \"tests/test_app.py\"}"}}]},
        "finish_reason": "tool_calls"}], "usage": {"prompt_tokens": 2914, "completion_tokens":
        79, "total_tokens": 2993}}'
    headers:
      content-type:
      - application/json
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      X-Rebut-Agent:
      - refuter/0c4df6bcc9/0/2
    method: POST
    uri: http://cassette.invalid/v1
  response:
    body:
      string: '{"id": "relay-0011", "created": 1799063693, "model": "model-written",
        "object": "chat.completion", "choices": [{"index": 0, "message": {"role":
        "assistant", "content": null, "tool_calls": [{"index": 0, "id": "call_0011_0",
        "type": "function", "function": {"name": "report_verdict", "arguments": "{\"verdict\":
        \"refuted\", \"reason\": \"Unreachable. Requests enter through handle in shop/app.py,
        which (lines 12-13) returns 400 for any sort value outside shop/site.json''s
        choices, [\\\"id\\\", \\\"total\\\"], before dispatching to order_history,
        the only caller of list_orders. The empty string, unknown columns and the
        CASE payloads of both scenarios never reach the SQL, and a missing sort defaults
        to id.\"}"}}]}, "finish_reason": "tool_calls"}], "usage": {"prompt_tokens":
        3387, "completion_tokens": 145, "total_tokens": 3532}}'
    headers:
      content-type:
      - application/json
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      X-Rebut-Agent:
      - refuter/538182ff6a/0/0
    method: POST
    uri: http://cassette.invalid/v1
  response:
    body:
      string: '{"id": "relay-0009", "created": 1799063706, "model": "model-written",
        "object": "chat.completion", "choices": [{"index": 0, "message": {"role":
        "assistant", "content": null, "tool_calls": [{"index": 0, "id": "call_0009_0",
        "type": "function", "function": {"name": "grep", "arguments": "{\"pattern\":
        \".\", \"path\": \".\"}"}}]}, "finish_reason": "tool_calls"}], "usage": {"prompt_tokens":
        2471, "completion_tokens": 48, "total_tokens": 2519}}'
    headers:
      content-type:
      - application/json
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      X-Rebut-Agent:
      - refuter/538182ff6a/0/1
    method: POST
    uri: http://cassette.invalid/v1
  response:
    body:
      string: '{"id": "relay-0012", "created": 1799063718, "model": "model-written",
        "object": "chat.completion", "choices": [{"index": 0, "message": {"role":
        "assistant", "content": null, "tool_calls": [{"index": 0, "id": "call_0012_0",
        "type": "function", "function": {"name": "report_verdict", "arguments": "{\"verdict\":
        \"confirmed\", \"reason\": \"For a customer with exactly 20 orders, page_count
        returns 20 // 20 + 1 = 2, so /orders reports pages=2 and page=2 returns an
        empty list. The right result, which the old code gave, is pages=1 with page
        2 clamped to 1. The same happens at every positive multiple of 20. Nothing
        in handle corrects it, and the brief asks only for a simplification.\", \"citations\":
        [{\"file\": \"shop/orders.py\", \"line\": 12, \"quote\": \"return count_orders(db,
        customer) // PAGE_SIZE + 1\"}, {\"file\": \"shop/views.py\", \"line\": 8,
        \"quote\": \"page = min(max(int(params.get(\\\"page\\\", 1)), 1), pages)\"}],
        \"reproduction\": {\"command\": \"python repro.py\", \"files\": [{\"path\":
        \"repro.py\", \"content\": \"import sqlite3\\n\\nfrom shop.app import handle\\n\\ndb
        = sqlite3.connect(\\\":memory:\\\")\\ndb.execute(\\\"CREATE TABLE orders (id
        INTEGER PRIMARY KEY, customer, total)\\\")\\ndb.executemany(\\\"INSERT INTO
        orders VALUES (?, ''c1'', 10)\\\", [(n,) for n in range(20)])\\nstatus, body
        = handle(db, \\\"c1\\\", \\\"/orders\\\", {\\\"page\\\": \\\"2\\\"})\\nassert
        body[\\\"pages\\\"] == 1, f\\\"20 orders fill one page, got {body}\\\"\\nassert
        len(body[\\\"orders\\\"]) == 20\\n\"}]}, \"patch\": \"--- a/shop/orders.py\\n+++
        b/shop/orders.py\\n@@ -10,5 +10,5 @@\\n def page_count(db, customer):\\n     \\\"\\\"\\\"How
        many pages the customer''s orders fill. An empty list still has one page.\\\"\\\"\\\"\\n-    return
        count_orders(db, customer) // PAGE_SIZE + 1\\n+    return max(1, (count_orders(db,
        customer) + PAGE_SIZE - 1) // PAGE_SIZE)\\n \\n \\n\"}"}}]}, "finish_reason":
        "tool_calls"}], "usage": {"prompt_tokens": 3275, "completion_tokens": 441,
        "total_tokens": 3716}}'
    headers:
      content-type:
      - application/json
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
version: 1
