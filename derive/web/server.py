"""The site on this machine alone."""

import tempfile
import webbrowser
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from derive.core.errors import DeriveError
from derive.web import site


class Handler(SimpleHTTPRequestHandler):
    # The system's own table may be wrong about these, and a browser then refuses them.
    extensions_map = {".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm"}  # noqa: RUF012

    def send_response(self, code: int, message: str | None = None) -> None:
        super().send_response(code, message)
        is_fixed = code == 200 and site.FOLDER.match(self.path[1:])
        self.send_header("Cache-Control", "max-age=31536000, immutable" if is_fixed else "no-store")

    def handle(self) -> None:
        with suppress(ConnectionError):  # the page was closed during its download
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass


def listen(folder: str | Path, port: int) -> ThreadingHTTPServer:
    try:
        return ThreadingHTTPServer(("127.0.0.1", port), partial(Handler, directory=str(folder)))
    except (OSError, OverflowError) as error:
        raise DeriveError(f"cannot listen on port {port} ({error}); choose another with --port") from None


def serve(port: int, opens: bool) -> None:
    with tempfile.TemporaryDirectory(prefix="derive-web-") as folder, listen(folder, port) as server:
        site.build(folder)
        address = f"http://127.0.0.1:{server.server_port}/"
        print(f"derive is at {address}; Ctrl+C stops it", flush=True)
        if opens:
            webbrowser.open(address)
        server.serve_forever()
