"""Serves the editor on loopback."""

import secrets
import socket
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI
from nicegui import ui

from semkb.editor.guard import Guard
from semkb.editor.page import show_editor
from semkb.editor.screen import Worker
from semkb.editor.workspace import Workspace
from semkb.errors import InputError


def run_editor(workspace: Workspace, port: int, announce: Callable[[str], None]) -> None:
    """Serve until the process is interrupted. `announce` gets the address, which holds a new token."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used: {error.strerror}. Choose another, or leave out --port."
        ) from None
    port, token, worker = listener.getsockname()[1], secrets.token_urlsafe(24), Worker()

    @ui.page("/")
    def page() -> None:
        show_editor(workspace, worker)

    app = FastAPI(openapi_url=None)
    ui.run_with(
        app,
        mount_path=f"/{token}",
        title="semkb editor",
        language="en-US",
        reconnect_timeout=60,
        show_welcome_message=False,
    )
    config = uvicorn.Config(
        Guard(app, port, token), log_level="warning", proxy_headers=False, timeout_graceful_shutdown=1
    )
    announce(f"http://127.0.0.1:{port}/{token}/")
    uvicorn.Server(config).run([listener])
