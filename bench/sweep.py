#!/usr/bin/env python3
"""Time one small graph for each family of ops against TensorFlow, and check its result.

It needs TensorFlow and the Python package. A time is the least of a few warm runs. On one thread it is CPU time, which
a busy machine changes little, and on more it is wall time. The exit status is 1 if a line is wrong, refused or too
slow.
"""

import os

os.environ.update(
    CUDA_VISIBLE_DEVICES="",
    OMP_NUM_THREADS="1",
    OPENBLAS_NUM_THREADS="1",
    TF_CPP_MIN_LOG_LEVEL="3",
    TF_ENABLE_ONEDNN_OPTS="0",
)

import argparse
import fnmatch
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
import thaw
from sweep_lines import LINES, Array

MOST_RATIO = 2
TOLERANCE = 1e-3
HALF_TOLERANCE = 1e-2


class Timing(NamedTuple):
    theirs: float
    ours: float
    agrees: bool


def least_time(run: Callable[[], object], threads: int) -> float:
    """Of up to 10 runs, or as many as fit in a tenth of a second."""
    clock = time.process_time if threads == 1 else time.perf_counter
    times: list[float] = []
    while len(times) < 10 and sum(times) < 0.1:
        start = clock()
        run()
        times.append(clock() - start)
    return min(times)


def agree(expected: Array, got: Array) -> bool:
    if expected.shape != got.shape or expected.dtype.kind not in "fc":
        return np.array_equal(expected, got)
    tolerance = HALF_TOLERANCE if expected.dtype == np.float16 else TOLERANCE
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return np.allclose(got, expected, rtol=0, atol=tolerance * float(largest), equal_nan=True)


def measure(threads: int, function: Any, *arrays: Array) -> Timing:
    feeds = {f"x{i}": array for i, array in enumerate(arrays)}
    specs = [tf.TensorSpec(array.shape, tf.as_dtype(array.dtype), name) for name, array in feeds.items()]
    traced = tf.function(lambda *xs: {"y": tf.identity(function(*xs), "y")}, autograph=False)
    traced = traced.get_concrete_function(*specs)
    if isinstance(function, tf.Module):
        with tempfile.TemporaryDirectory() as folder:
            tf.saved_model.save(function, folder, signatures=traced)
            model = thaw.load(folder)
    else:
        model = thaw.load(traced.graph.as_graph_def().SerializeToString(), inputs=list(feeds), outputs="y")
    session = model.session(threads=threads)
    # thaw reads numbers where they lie, but must copy strings out of Python's objects. So TensorFlow copies those too.
    tensors = [array if array.dtype == object else tf.constant(array) for array in arrays]

    def run_theirs() -> Any:
        return traced(*map(tf.convert_to_tensor, tensors))["y"]

    agrees = agree(np.asarray(run_theirs().numpy()), session.run(feeds)["y"])
    return Timing(least_time(run_theirs, threads), least_time(lambda: session.run(feeds), threads), agrees)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("globs", nargs="*", default=["*"], help="the lines to time, such as 'signal/*' or '*int64*'")
    parser.add_argument("--threads", type=int, default=1, help="for each engine")
    options = parser.parse_args()
    tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.config.threading.set_intra_op_parallelism_threads(options.threads)
    ratios = {}
    faults = 0
    for name, build in LINES.items():
        if not any(fnmatch.fnmatchcase(name, glob) for glob in options.globs):
            continue
        try:
            theirs, ours, agrees = measure(options.threads, *build())
        except thaw.Error as error:
            print(f"{name:52} REFUSED: {error}", flush=True)
            faults += 1
            continue
        ratios[name] = ours / theirs
        faults += not agrees
        verdict = "  WRONG" if not agrees else "  SLOW" if ratios[name] > MOST_RATIO else ""
        times = f"TensorFlow {theirs * 1e3:7.2f} ms  thaw {ours * 1e3:8.2f} ms"
        print(f"{name:52} {times}  ratio {ratios[name]:6.2f}{verdict}", flush=True)
    if not ratios:
        sys.exit("no line was timed")
    slow = sum(ratio > MOST_RATIO for ratio in ratios.values())
    mean = statistics.geometric_mean(ratios.values())
    print(f"{slow} of {len(ratios)} are over {MOST_RATIO} times TensorFlow's time; geometric mean {mean:.2f}; ", end="")
    print(f"{faults} wrong or refused")
    return 1 if faults or slow or mean > 1 else 0


if __name__ == "__main__":
    sys.exit(main())
