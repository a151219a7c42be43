"""A proxy in front of JOBCELL_URL that fails as a request's first path segment says. It prints its address.

With the segment `ID.lose.503`, the first request reaches the daemon and loses its reply, the second gets 503, and later
ones pass. `cut` sends half a reply, `pass` all of it, and 429 has `Retry-After: 1`.
"""

import collections
import http.client
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

seen = collections.Counter()


class Proxy(BaseHTTPRequestHandler):
    def forward(self):
        _, plan, path = self.path.split("/", 2)
        seen[plan] += 1
        fault = dict(enumerate(plan.split("."))).get(seen[plan], "pass")
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if fault.isdigit():
            return self.reply(int(fault), [("retry-after", "1")] if fault == "429" else [], b"<h1>No</h1>")
        daemon = http.client.HTTPConnection(os.environ["JOBCELL_URL"].removeprefix("http://"))
        daemon.request(self.command, f"/{path}", body, dict(self.headers))
        response = daemon.getresponse()
        content = response.read()
        if fault != "lose":
            self.reply(response.status, response.getheaders(), content[: len(content) // 2 if fault == "cut" else None])

    def reply(self, status, headers, body):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_DELETE = forward


server = ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
