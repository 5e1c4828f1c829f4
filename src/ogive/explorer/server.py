"""Serves the explorer on this machine alone: one page, and a WebSocket for its events."""

import asyncio
import base64
import hashlib
import json
import secrets
import socket
from contextlib import suppress
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from ogive.errors import OgiveError
from ogive.explorer.assets import asset, script
from ogive.explorer.page import Job, View
from ogive.explorer.session import Session

HOST = "127.0.0.1"
MOST_MESSAGE_BYTES = 90_000_000  # a file of 64 MB, encoded
MOST_IDLE_SESSIONS = 20
PAGE_STYLE = "body { margin: 0; color-scheme: light dark; background: light-dark(white, #171c21) }"


class Server:
    """Each tab has a session of its own, which outlives its connection. Port 0 takes a free one."""

    def __init__(self, start: View | Job | None = None, port: int = 0) -> None:
        if start:  # data that cannot be shown is refused here, and not by a page that stays empty
            (start.meanwhile if isinstance(start, Job) else start).page()
        try:
            self._socket = socket.create_server((HOST, port))
        except OSError as error:
            raise OgiveError(f"cannot use port {port}: {error.strerror}; choose another, or leave it out") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._start, self._token = start, secrets.token_urlsafe(24)
        self._ticket: str | None = secrets.token_urlsafe(24)
        self._connected: dict[str, Session] = {}
        self._idle: dict[str, Session] = {}
        origin = f"http://{HOST}:{self._socket.getsockname()[1]}"
        self.url = f"{origin}/?token={self._token}"
        # Other users can read a browser's command line, so the address put there works only once.
        self.launch_url = f"{origin}/?ticket={self._ticket}"
        app = Starlette(
            routes=[Route("/", self._page), WebSocketRoute("/events", self._events)],
            middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])],
        )
        limits: dict[str, Any] = {"ws_max_size": MOST_MESSAGE_BYTES, "ws_per_message_deflate": False}
        self._uvicorn = uvicorn.Server(
            uvicorn.Config(app, log_level="warning", lifespan="off", timeout_graceful_shutdown=1, **limits)
        )

    def run(self) -> None:
        """Serves until `stop` or Ctrl-C."""
        try:
            self._uvicorn.run([self._socket])
        finally:
            self._socket.close()
            for session in [*self._connected.values(), *self._idle.values()]:
                session.close()

    def stop(self) -> None:
        self._uvicorn.should_exit = True

    async def _page(self, request: Request) -> Response:
        if _carries(request, "ticket", self._ticket):
            self._ticket = None
            return RedirectResponse(self.url)
        if not _carries(request, "token", self._token):
            return PlainTextResponse("Open the full address that `ogive explore` printed, with its token.", 403)
        code, style = script("socket.js"), asset("explorer.css") + PAGE_STYLE
        policy = (
            f"default-src 'none'; script-src {_digest(code)}; style-src {_digest(style)}; img-src data:; "
            f"connect-src ws://{request.url.netloc}; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
        )
        headers = {"Content-Security-Policy": policy, "Referrer-Policy": "no-referrer", "Cache-Control": "no-store"}
        return HTMLResponse(asset("index.html").format(style=style, script=code), headers=headers)

    async def _events(self, websocket: WebSocket) -> None:
        own_page = websocket.headers.get("origin") == f"http://{websocket.headers.get('host')}"
        if not (own_page and _carries(websocket, "token", self._token)):
            return await websocket.close()
        await websocket.accept()
        key, session = await self._session_for(websocket.query_params.get("session", ""))
        self._connected[key] = session
        answers: set[asyncio.Task[None]] = set()
        try:
            # It goes on listening during a slow answer, to hear at once of a cancel or of the tab's end.
            while (message := await websocket.receive())["type"] == "websocket.receive":
                answer = asyncio.create_task(_answer(websocket, session, key, message.get("text")))
                answers.add(answer)
                answer.add_done_callback(answers.discard)
        finally:
            self._idle[key] = self._connected.pop(key)
            if len(self._idle) > MOST_IDLE_SESSIONS:
                self._idle.pop(next(iter(self._idle))).close()
        await asyncio.gather(*answers)

    async def _session_for(self, key: str) -> tuple[str, Session]:
        """A new tab takes up the work of the one that was closed last. A duplicated tab brings its twin's key."""
        if key not in self._idle and key not in self._connected:
            key = next(reversed(self._idle), "")
        if key in self._idle:
            return key, self._idle.pop(key)
        twin = self._connected.get(key)
        return secrets.token_urlsafe(12), await run_in_threadpool(
            twin.fork if twin else lambda: Session(self._start)
        )


async def _answer(websocket: WebSocket, session: Session, key: str, message: str | None) -> None:
    try:
        event = json.loads(message or "")
    except (ValueError, RecursionError):
        event = None
    reply = await run_in_threadpool(lambda: json.dumps(session.handle(event) | {"session": key}))
    with suppress(WebSocketDisconnect, RuntimeError):  # the tab has gone meanwhile
        await websocket.send_text(reply)


def _carries(connection: HTTPConnection, name: str, secret: str | None) -> bool:
    given = connection.query_params.get(name, "").encode(errors="replace")
    return secret is not None and secrets.compare_digest(given, secret.encode())


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
