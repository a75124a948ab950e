#!/usr/bin/env python3
"""Compare `thaw convert` with tf2onnx: the time and memory of converting, and ONNX Runtime's time on both files.

Run it with the Python that `make bench` sets up, and with tests/conformance on PYTHONPATH.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import casekit

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

MODELS = ["resnet50", "mobilenet_v2", "ssd_mobilenet_v1", "lstm_tagger"]
MB = 1e6
# A child's peak memory starts at its parent's, so a parent that holds next to nothing starts each converter.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024)
sys.exit(status != 0)
"""


def measure(*command: str | Path) -> tuple[float, float]:
    """Seconds from start to exit, and peak memory in bytes."""
    done = subprocess.run([sys.executable, "-S", "-c", LAUNCHER, *command], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    seconds, peak = map(float, done.stdout.split()[-2:])
    return seconds, peak


def alternate(files: list[Path], feeds: dict[str, Any], threads: int, seconds: float) -> list[float]:
    """The median time of a run of each file, in milliseconds. They take turns, and who goes first alternates."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # The idle session's threads would take the cores from the other's.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    turns: list[tuple[Any, list[float]]] = [(onnxruntime.InferenceSession(file, options), []) for file in files]
    times = [durations for _, durations in turns]
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        for session, durations in turns:
            session.run(None, feeds)  # It brings its weights back into the cache.
            start = time.perf_counter()
            session.run(None, feeds)
            durations.append(time.perf_counter() - start)
        turns.reverse()
    return [1000 * statistics.median(durations) for durations in times]


def row(folder: Path, options: argparse.Namespace, scratch: Path) -> str:
    case = casekit.read_case(folder)
    model = casekit.model_path(folder, case["model"])
    feeds = casekit.read_tensors(folder / case["runs"][0]["inputs"])
    ours, theirs = scratch / "thaw.onnx", scratch / "tf2onnx.onnx"
    names = [f"--input={name}" for name in feeds] + [f"--output={name}" for name in case["outputs"]]
    rounds = [measure(options.thaw.resolve(), "convert", model, ours, *names) for _ in range(5)]
    seconds, peak = (statistics.median(figures) for figures in zip(*rounds, strict=True))
    ends = [f"--inputs={','.join(feeds)}", f"--outputs={','.join(case['outputs'])}"]
    their_seconds, their_peak = measure(
        sys.executable, "-m", "tf2onnx.convert", "--opset=18", "--graphdef", model, "--output", theirs, *ends
    )
    run, their_run = alternate([ours, theirs], feeds, options.threads, options.seconds)
    return (
        f"| {folder.name} | {model.stat().st_size / MB:.0f} | {seconds:.2f} | {their_seconds:.1f} "
        f"| {peak / MB:.0f} | {their_peak / MB:.0f} | {run:.1f} | {their_run:.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="the folder that holds the cases")
    parser.add_argument("--only", nargs="+", default=MODELS, help="their names")
    parser.add_argument("--thaw", type=Path, default=Path("build/thaw"), help="the command to measure")
    parser.add_argument("--threads", type=int, default=1, help="for ONNX Runtime")
    parser.add_argument("--seconds", type=float, default=10, help="of runs for each model")
    options = parser.parse_args()
    print("| Model | File, MB | Converting, s | tf2onnx | Peak memory, MB | tf2onnx | Running, ms | tf2onnx's file |")
    print("|---" * 8 + "|")
    for name in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            print(row(options.cases / name, options, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
