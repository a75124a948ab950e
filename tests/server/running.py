"""Starts a real server on loopback. The variable THAW_SERVE names the program."""

import http.client
import json
import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
THAW_SERVE = Path(os.environ.get("THAW_SERVE", ROOT / "build/thaw-serve")).resolve()
PATIENCE = 120


def free_ports() -> tuple[int, int]:
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


def wait_until(condition: Callable[[], Any]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("it did not come about")
        time.sleep(0.02)


class Server:
    def __init__(self, *flags: object, command: Sequence[object] = (THAW_SERVE, "--host=127.0.0.1")) -> None:
        self.grpc_port, self.rest_port = free_ports()
        self.output = tempfile.NamedTemporaryFile()  # noqa: SIM115
        words = [*command, f"--port={self.grpc_port}", f"--rest_api_port={self.rest_port}", *flags]
        self.process = subprocess.Popen(list(map(str, words)), stdout=self.output, stderr=self.output)
        wait_until(lambda: "info: started" in self.log() or self.process.poll() is not None)
        if self.process.returncode is not None:
            with self.output:
                raise RuntimeError(f"exit {self.process.returncode}: {self.log()}")

    def log(self) -> str:
        return Path(self.output.name).read_text()

    def close(self) -> None:
        """Also checks that it ends well, which a sanitizer's finding would spoil."""
        self.process.send_signal(signal.SIGTERM)
        with self.output:
            try:
                assert self.process.wait(PATIENCE) == 0, f"exit {self.process.returncode}: {self.log()}"
            finally:
                self.process.kill()

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.rest_port, timeout=PATIENCE)

    def send(self, path: str, body: Any = None, **headers: str) -> http.client.HTTPConnection:
        """A path with no slash in front is under /v1/models/. A body that is not bytes is sent as JSON."""
        connection = self.connect()
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        whole = path if path.startswith("/") else f"/v1/models/{path}"
        connection.request("GET" if body is None else "POST", whole, data, named)
        return connection

    def ask(self, path: str, body: Any = None, **headers: str) -> tuple[int, Any]:
        return answer_on(self.send(path, body, **headers))


def answer_on(connection: http.client.HTTPConnection) -> tuple[int, Any]:
    try:
        response = connection.getresponse()
        content = response.read().decode()
        return response.status, json.loads(content) if "json" in response.headers["Content-Type"] else content
    finally:
        connection.close()
