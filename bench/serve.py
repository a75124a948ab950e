#!/usr/bin/env python3
"""Time thaw-serve over gRPC on loopback against the library: what a call adds, and the throughput of many clients.

A case is a SavedModel that is fed by its signature's keys. The server and the library take turns on the first cores,
and the clients have the others. It needs tensorflow-serving-api, and tests/conformance and tests/server on PYTHONPATH.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import casekit
from clients import open_channel, predict_request, results_in
from running import THAW_SERVE, Server
from tensorflow_serving.apis import prediction_service_pb2_grpc


class Contest:
    """One case, in the library and in a server."""

    def __init__(self, folder: Path, cores: list[int]) -> None:
        self.case = casekit.read_case(folder)
        self.model = folder / self.case["model"]
        self.threads = len(cores)
        self.pinned = ["taskset", "--cpu-list", ",".join(map(str, cores))]
        self.inputs = [folder / run["inputs"] for run in self.case["runs"]]
        self.requests = [predict_request("", casekit.read_tensors(file)) for file in self.inputs]
        self.server = Server(self.model, "--model_name=m", command=[*self.pinned, THAW_SERVE])
        predict = self.connect()
        for request, run in zip(self.requests, self.case["runs"], strict=True):
            expected = casekit.read_tensors(folder / run["expected"])
            if fault := casekit.judge(self.case, expected, results_in(predict(request), expected)):
                raise SystemExit(fault)

    def close(self) -> None:
        self.server.close()

    def connect(self) -> Callable[[Any], Any]:
        stub = prediction_service_pb2_grpc.PredictionServiceStub(open_channel(self.server))
        return lambda request: stub.Predict(request)

    def library_ms(self, seconds: float) -> float:
        words = [THAW_SERVE.parent / "bench/time_passes", self.model, self.threads, seconds, *self.inputs]
        return float(json.loads(subprocess.check_output([*self.pinned, *map(str, words)]))["median_ms"])

    def call_times(self, first: int, seconds: float) -> list[float]:
        """Of one client, in ms. It goes round the requests from the `first` on."""
        predict, times = self.connect(), []
        end = time.perf_counter() + seconds
        for request in itertools.islice(itertools.cycle(self.requests), first, None):
            if (start := time.perf_counter()) > end:
                break
            predict(request)
            times.append(1000 * (time.perf_counter() - start))
        return times

    def ms_for_each_answer(self, clients: int, seconds: float) -> float:
        firsts = [client * len(self.requests) // clients for client in range(clients)]
        start = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            answers = sum(map(len, pool.map(self.call_times, firsts, [seconds] * clients)))
        return 1000 * (time.perf_counter() - start) / answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("small", type=Path, help="the case for one client")
    parser.add_argument("large", type=Path, help="the case for many")
    parser.add_argument("--cores", type=int, default=1, help="of the server")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=3, help="for each side in a round")
    options = parser.parse_args()
    available = sorted(os.sched_getaffinity(0))
    cores = available[: options.cores]
    os.sched_setaffinity(0, available[options.cores :] or available)
    seconds, rounds, median = options.seconds, range(options.rounds), statistics.median

    with closing(Contest(options.small, cores)) as small:
        pairs = [(small.library_ms(seconds), median(small.call_times(0, seconds))) for _ in rounds]
    alone, served = map(median, zip(*pairs, strict=True))
    added = median(call - run for run, call in pairs)
    print(f"{options.small.name}: a run takes {alone:.3f} ms, and a call {served:.3f} ms, which adds {added:.3f} ms")

    with closing(Contest(options.large, cores)) as large:
        pairs = [(large.library_ms(seconds), large.ms_for_each_answer(options.clients, seconds)) for _ in rounds]
    alone, served = (1000 / median(times) for times in zip(*pairs, strict=True))
    share = median(run / call for run, call in pairs)
    print(f"{options.large.name}: {alone:.0f} runs a second, and {served:.0f} calls, which is {share:.0%}")


if __name__ == "__main__":
    main()
