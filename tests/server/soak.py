#!/usr/bin/env python3
"""Overload a server while its versions change and clients misbehave, and check its answers and its memory.

The case is a SavedModel that is fed by its signature's keys. It needs tensorflow-serving-api.
"""

import argparse
import json
import random
import re
import shutil
import socket
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import grpc
from clients import open_channel, predict_request, results_in, through_columns, to_json
from running import PATIENCE, ROOT, Server
from tensorflow_serving.apis import prediction_service_pb2_grpc

sys.path.append(str(ROOT / "tests/conformance"))
import casekit  # noqa: E402

GOOD = {"right", "overloaded", "malformed", "dropped"}


class Traffic:
    def __init__(self, server, folder):
        self.server, self.case = server, casekit.read_case(folder)
        files = [[folder / run[side] for side in ("inputs", "expected")] for run in self.case["runs"]]
        self.runs = [
            (*pair, predict_request("", pair[0])) for pair in ([*map(casekit.read_tensors, two)] for two in files)
        ]
        self.channel = open_channel(server)
        self.predict = prediction_service_pb2_grpc.PredictionServiceStub(self.channel).Predict
        self.outcomes, self.versions = [], set()

    def note(self, expected, results):
        self.outcomes.append(casekit.judge(self.case, expected, results) or "right")

    def by_grpc(self):
        _, expected, request = random.choice(self.runs)
        call = self.predict.future(request, timeout=PATIENCE)
        if call.code() == grpc.StatusCode.OK:
            self.versions.add(call.result().model_spec.version.value)
            self.note(expected, results_in(call.result(), expected))
        else:
            self.outcomes.append("overloaded" if "overloaded" in call.details() else call.details())

    def by_rest(self):
        feeds, expected, _ = random.choice(self.runs)
        try:
            self.note(expected, through_columns(self.server, "", feeds, expected))
        except RuntimeError as error:
            self.outcomes.append("overloaded" if str(error).startswith("503") else str(error))

    def body(self):
        return json.dumps(
            {"inputs": {key: to_json(feed.tolist()) for key, feed in random.choice(self.runs)[0].items()}}
        ).encode()

    def malformed(self):
        body, raw = self.body(), self.channel.unary_unary("/tensorflow.serving.PredictionService/Predict")
        status, _ = self.server.ask("m:predict", body[: random.randrange(len(body))])
        code = raw.future(random.choice(self.runs)[2].SerializeToString()[:-1], timeout=PATIENCE).code().name
        is_refused = status in (400, 503) and code in ("INVALID_ARGUMENT", "RESOURCE_EXHAUSTED")
        self.outcomes.append("malformed" if is_refused else f"{status} and {code} for malformed requests")

    def dropped(self):
        self.server.send("m:predict", self.body()).close()
        self.server.send("m:predict", b"{", Content_Length="100000").close()
        for port in (self.server.grpc_port, self.server.rest_port):
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)) as connection:
                connection.send(random.randbytes(100))
        call = self.predict.future(random.choice(self.runs)[2])
        time.sleep(random.uniform(0, 0.02))
        call.cancel()
        self.outcomes.append("dropped")

    def any_one(self):
        try:
            random.choices([self.by_grpc, self.by_rest, self.malformed, self.dropped], [70, 26, 2, 2])[0]()
        except Exception as error:  # A request with no answer ends here.
            self.outcomes.append(repr(error))

    def capacity(self, seconds=5):
        def keep_calling(_):
            while time.monotonic() < end:
                self.by_grpc()

        end = time.monotonic() + seconds
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(keep_calling, range(8)))
        answers, self.outcomes = len(self.outcomes), []
        return answers / seconds

    def offer(self, rate, seconds):
        start = time.monotonic()
        with ThreadPoolExecutor(128) as pool:
            for number in range(int(rate * seconds)):
                time.sleep(max(start + number / rate - time.monotonic(), 0))
                pool.submit(self.any_one)


def resident_mb(server):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) // 1024


def swap_versions(server, model, base, options, readings):
    """Each is copied in place, as a careless deployment does it."""
    for version in range(2, options.swaps + 2):
        shutil.copytree(model, base / str(version))
        shutil.rmtree(base / str(version - 2), ignore_errors=True)
        time.sleep(options.seconds / options.swaps)
        readings.append(resident_mb(server))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", type=Path)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--swaps", type=int, default=20)
    options = parser.parse_args()
    model = options.case / casekit.read_case(options.case)["model"]
    readings = []
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(model, Path(scratch) / "1")
        flags = [
            "--model_name=m",
            "--enable_batching",
            "--max_pending_requests=32",
            "--tensorflow_session_parallelism=1",
        ]
        with closing(Server(f"--model_base_path={scratch}", *flags)) as server:
            traffic = Traffic(server, options.case)
            rate = 2 * traffic.capacity()
            swapper = threading.Thread(target=swap_versions, args=(server, model, Path(scratch), options, readings))
            swapper.start()
            traffic.offer(rate, options.seconds)
            swapper.join()
    outcomes = Counter(traffic.outcomes)
    print(f"{rate:.0f} requests a second, answered by {len(traffic.versions)} versions: {dict(outcomes)}")
    print(f"MB after each swap: {readings}")
    half = len(readings) // 2
    is_flat = max(readings[half:]) <= 1.1 * max(readings[:half])
    return set(outcomes) == GOOD and len(traffic.versions) > options.swaps and is_flat


if __name__ == "__main__":
    sys.exit(not main())
