"""A DBOS workflow whose id is the key, on the default SQLite database."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.request import urlopen

from dbos import DBOS, SetWorkflowID

RETRY_AFTER_SECONDS = 12


@DBOS.step()
def run_service(upstream: str, payload: bytes) -> Any:
    with urlopen(f"{upstream}/runs", payload) as response:
        return json.load(response)["output"]


@DBOS.workflow()
def invocation(upstream: str, payload: bytes) -> Any:
    return run_service(upstream, payload)


class Server(ThreadingHTTPServer):
    request_queue_size = 128


def serve(upstream: str) -> str:
    class Handler(BaseHTTPRequestHandler):
        """It keeps no state and compares nothing: what a key means is left to DBOS."""

        def answer(self, status: int, **state: Any) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(state).encode())

        def report(self, workflow_id: str) -> None:
            found = DBOS.get_workflow_status(workflow_id)
            if found and found.status == "SUCCESS":
                self.answer(200, output=found.output)
            elif found and found.status in ("ENQUEUED", "PENDING"):
                self.answer(202, invocation_id=workflow_id, retry_after_seconds=RETRY_AFTER_SECONDS)
            else:
                self.answer(500 if found else 404)

        def do_POST(self) -> None:
            payload = self.rfile.read(int(self.headers["Content-Length"]))
            with SetWorkflowID(self.headers["Idempotency-Key"]):
                handle = DBOS.start_workflow(invocation, upstream, payload)
            self.report(handle.workflow_id)

        def do_GET(self) -> None:
            self.report(self.path.rpartition("/")[2])

    DBOS(config={"name": "layer"})
    DBOS.launch()
    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(None,), daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
