"""`IdempotencyHeaderMiddleware` with its memory backend, around one Starlette route."""

import json
import socket
import threading
from urllib.request import urlopen

import uvicorn
from idempotency_header_middleware import IdempotencyHeaderMiddleware
from idempotency_header_middleware.backends import MemoryBackend
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route


def serve(upstream: str) -> str:
    def run_service(payload: bytes) -> JSONResponse:
        with urlopen(f"{upstream}/runs", payload) as response:
            return JSONResponse(json.load(response))

    async def invoke(request: Request) -> JSONResponse:
        return await run_in_threadpool(run_service, await request.body())

    app = Starlette(routes=[Route("/v1/invocations", invoke, methods=["POST"])])
    app.add_middleware(IdempotencyHeaderMiddleware, backend=MemoryBackend())
    listener = socket.create_server(("127.0.0.1", 0), backlog=128)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
    return f"http://127.0.0.1:{listener.getsockname()[1]}"
