"""Checks an OpenCL device, and prints a report in Markdown. Run it from the folder that `make portable` leaves.

It runs the kernel tests and the conformance cases, tunes three networks, and times them, beside PyTorch where that has
a GPU. The exit status is 1 if any result is wrong.
"""

import argparse
import importlib.util
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from .graph_def import frozen_graph
from .networks import NETWORKS, Array, Network

BENCH = Path(__file__).resolve().parents[1]
THAW = BENCH.parent / "thaw"
PARTS = ["kernels", "cases", "networks"]
COLUMNS = ["Network", "Batch", "Untuned, ms", "thaw, ms", "PyTorch, ms", "thaw / PyTorch", "CUDA graph, ms", "Error"]
# Of the largest output. It is the conformance cases' tolerance.
TOLERANCE = 1e-4
ROUNDS = 3
# Each process has a context on the device, which takes memory there.
JOBS = min(len(os.sched_getaffinity(0)), 16)


def run(*words: Any, **variables: str) -> subprocess.CompletedProcess[str]:
    command = [str(word) for word in words]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, errors="replace")


def thaw(*words: Any, **variables: str) -> str:
    done = run(THAW, *words, **variables)
    if done.returncode != 0:
        sys.exit(f"thaw {words[0]} ended with status {done.returncode}: {done.stderr}")
    return done.stdout


def show(title: str, text: str) -> None:
    print(
        f"## {title}\n",
        *(f"    {line}" for line in textwrap.dedent(text).strip("\n").splitlines()),
        "",
        sep="\n",
        flush=True,
    )


def check_kernels() -> bool:
    """The OpenCL tests are shared among processes, since a driver's compiler uses one core."""

    def passes(program: str, shards: int) -> bool:
        def run_shard(index: int) -> subprocess.CompletedProcess[str]:
            shard = {"GTEST_TOTAL_SHARDS": str(shards), "GTEST_SHARD_INDEX": str(index)}
            return run(BENCH / program, "--gtest_brief=1", THAW_TEST_DATA=str(BENCH / "data"), **shard)

        with ThreadPoolExecutor(shards) as pool:
            failed = [done for done in pool.map(run_shard, range(shards)) if done.returncode != 0]
        show(program, "\n".join((done.stdout + done.stderr)[-3000:] for done in failed) or "All passed.")
        return not failed

    flags = set(Path("/proc/cpuinfo").read_text().split())
    show("CPU", " ".join(sorted(flag for flag in flags if flag.startswith(("avx", "amx")))))
    return passes("cpu_test", 1) & passes("opencl_test", JOBS)


def check_cases(device: str, scratch: Path) -> bool:
    shutil.unpack_archive(BENCH / "cases.tar.xz", scratch)
    check = [sys.executable, BENCH / "check_cases.py", "--thaw", THAW, "--jobs", JOBS]
    done = run(*check, scratch / "cases", "--", "--device", device)
    show("Conformance cases", done.stdout + done.stderr)
    return done.returncode == 0


def load_pytorch() -> Any:
    if importlib.util.find_spec("torch") is None:
        return None
    pytorch = importlib.import_module("gpu.pytorch")
    return pytorch if pytorch.torch.cuda.is_available() else None


def error_of(result: Array, expected: Array) -> float:
    return float(np.abs(result - expected).max() / np.abs(expected).max())


def measure(
    network: Network, model: Path, batch: int, options: argparse.Namespace, pytorch: Any
) -> tuple[list[float | None], float]:
    """The figures of one row of the table, and thaw's error: against its CPU backend, and PyTorch where that runs."""
    feeds = network.feeds(batch)
    inputs, saved = model.with_suffix(".in.npz"), model.with_suffix(".out.npz")
    np.savez(inputs, **feeds)  # type: ignore[arg-type]
    job = [model, "--inputs", inputs, "--device"]

    def result_on(device: str) -> Array:
        thaw("run", *job, device, "--save", saved)
        with np.load(saved) as arrays:
            return np.asarray(arrays["output"])

    def time_thaw() -> float:
        return float(json.loads(thaw("bench", *job, options.device, "--seconds", 0.5, "--json"))["median_ms"])

    untuned = time_thaw()
    thaw("tune", *job, options.device, "--seconds", options.tuning_seconds)
    peers = pytorch.fastest_forms(network, feeds) if pytorch else []
    result = result_on(options.device)
    error = float(np.max([error_of(result, other) for other in [result_on("cpu"), *(peer() for peer in peers)]]))
    rounds = [[time_thaw(), *(pytorch.median_ms(peer, 0.5) for peer in peers)] for _ in range(ROUNDS)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    if not peers:
        return [untuned, medians[0], None, None, None], error
    ratio = statistics.median(times[0] / times[1] for times in rounds)
    return [untuned, medians[0], medians[1], ratio, medians[2]], error


def time_networks(options: argparse.Namespace, scratch: Path) -> bool:
    pytorch = load_pytorch()
    peer = f"PyTorch {pytorch.torch.__version__}" if pytorch else "No PyTorch with a GPU is installed"
    print(f"## Networks\n\n{peer}.\n\n| {' | '.join(COLUMNS)} |\n|---|{'--:|' * (len(COLUMNS) - 1)}", flush=True)
    is_right = True
    for name in options.networks:
        network = NETWORKS[name]()
        model = scratch / "network.pb"
        model.write_bytes(frozen_graph(network))
        for batch in options.batches:
            figures, error = measure(network, model, batch, options, pytorch)
            cells = ["" if figure is None else f"{figure:.2f}" for figure in figures]
            is_right &= error <= TOLERANCE
            print(f"| {name} | {batch} | {' | '.join(cells)} | {error:.1e} |", flush=True)
    return is_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="opencl", help="opencl:N; the kernel tests always take the first")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--networks", nargs="+", choices=list(NETWORKS), default=list(NETWORKS))
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 32])
    parser.add_argument("--tuning-seconds", type=float, default=20, help="for each network and batch")
    options = parser.parse_args()
    if min(options.batches) < 1 or not options.device.startswith("opencl"):
        parser.error("a batch is 1 or more, and the device is opencl or opencl:N")
    if not THAW.is_file():
        sys.exit("Run `make portable`, and then build/portable/bench/gpu_report.")

    start = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        # The report starts untuned, and leaves the user's own settings as they are.
        os.environ["XDG_CACHE_HOME"] = scratch
        show("Devices", thaw("devices"))
        is_right = "kernels" not in options.parts or check_kernels()
        is_right &= "cases" not in options.parts or check_cases(options.device, Path(scratch))
        is_right &= "networks" not in options.parts or time_networks(options, Path(scratch))
    print(f"\n{'All results are right' if is_right else 'SOME RESULTS ARE WRONG'}. {time.monotonic() - start:.0f} s.")
    return 0 if is_right else 1
