#!/usr/bin/env python3
"""Show what a call from Python adds to a run: time a model that does next to nothing, from Python and from C++."""

import json
import statistics
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import thaw

MODEL = """
node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }
node { name: 'y' op: 'Relu' input: 'x' }
"""
CALLS = 10_000


def main() -> None:
    x = np.ones((1, 16), np.float32)
    with tempfile.TemporaryDirectory() as scratch:
        path, inputs = Path(scratch) / "model.pbtxt", Path(scratch) / "in.npz"
        path.write_text(MODEL)
        np.savez(inputs, x=x)
        model = thaw.load(path)
        command = [sys.executable, "-m", "thaw", "bench", str(path), "--inputs", str(inputs), "--json"]
        native = 1000 * json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["median_ms"]
    session = model.session()
    print(f"Session::run in C++: {native:.1f} microseconds")
    for name, call in {"session.run({'x': x})": lambda: session.run({"x": x}), "model(x)": lambda: model(x)}.items():
        whole = 1e6 * statistics.median(timeit.repeat(call, number=CALLS, repeat=15)) / CALLS
        print(f"{name}: {whole:.1f} microseconds, which is {whole - native:.1f} more")


if __name__ == "__main__":
    main()
