"""Measures how thaw's time and memory grow when a case's picture is tiled into a batch or into a larger picture.

scaling.py CASE 8 1 1    # a batch of 8
scaling.py CASE 1 2 5    # ten times the pixels
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from worker import read_job


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("case", type=Path)
    parser.add_argument("repeats", type=int, nargs=3, help="along the batch, the height and the width")
    parser.add_argument("--thaw", default="build/thaw")
    parser.add_argument("--threads", default="1")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    job = read_job(options.case)

    def bench(repeats: list[int]) -> dict[str, float]:
        with tempfile.NamedTemporaryFile(suffix=".npz") as file:
            tiled: dict[str, Any] = {name: np.tile(value, [*repeats, 1]) for name, value in job.inputs.items()}
            np.savez(file.name, **tiled)
            command = [options.thaw, "bench", job.model, "--inputs", file.name, "--threads", options.threads]
            command += ["--json", "--seconds", "0.4", *(f"--output={name}" for name in job.outputs)]
            report: dict[str, float] = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
            return report

    rounds = [(bench([1, 1, 1]), bench(options.repeats)) for _ in range(options.rounds)]
    print(f"{np.prod(options.repeats)} times the input")
    for key in ("median_ms", "peak_rss_mb"):
        before, after = (median(pair[side][key] for pair in rounds) for side in (0, 1))
        ratio = median(large[key] / small[key] for small, large in rounds)
        print(f"{key}: {before:.1f} -> {after:.1f}, {ratio:.2f} times")


if __name__ == "__main__":
    main()
