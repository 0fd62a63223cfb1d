"""A control that must fail: a handler that runs, charges and pays for every request."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.request import urlopen


class Server(ThreadingHTTPServer):
    request_queue_size = 128


def serve(upstream: str) -> str:
    def post(path: str, body: bytes) -> Any:
        with urlopen(f"{upstream}/{path}", body) as response:
            return json.load(response)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            payload = self.rfile.read(int(self.headers["Content-Length"]))
            result = post("runs", payload)
            post("charges", payload)
            post("payouts", payload)
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(result).encode())

    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(None,), daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
