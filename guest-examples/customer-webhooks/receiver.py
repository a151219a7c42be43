"""Stands in for the customers' servers. It is no handler: `python3 receiver.py FOLDER` runs it, on loopback.

It prints its address, and then each event whose signature is right. While FOLDER/NAME.down exists, /NAME answers 503.
"""

import hmac
import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

FOLDER = Path(sys.argv[1])
LINES = (FOLDER / "secrets.jsonl").read_text().splitlines()
SECRETS: dict[str, str] = {secret["name"]: secret["value"] for secret in map(json.loads, LINES)}


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        customer = self.path.removeprefix("/")
        event = self.rfile.read(int(self.headers["content-length"])).decode()
        if (FOLDER / f"{customer}.down").exists():
            self.send_response_only(503)
        elif not self.is_signed(event, SECRETS[f"webhooks/{customer}"]):
            self.send_response_only(401)
        else:
            print(f"{customer} got {event}", flush=True)
            self.send_response_only(204)
        self.end_headers()

    def is_signed(self, event: str, secret: str) -> bool:
        message = f"{self.headers['webhook-id']}.{self.headers['webhook-timestamp']}.{event}"
        expected = hmac.new(secret.encode(), message.encode(), "sha256").hexdigest()
        return hmac.compare_digest(expected, self.headers.get("webhook-signature", ""))


server = HTTPServer(("127.0.0.1", 0), Endpoint)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
