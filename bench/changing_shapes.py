#!/usr/bin/env python3
"""Time the first run at a new shape against a warm one, and measure the memory of attention over many tokens.

It needs the Python package, and tests/conformance on the path. The exit status is 1 if a figure is over its bar.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import casekit
import numpy as np
import thaw
from numpy.typing import NDArray

Feeds = dict[str, NDArray[Any]]

MOST_FOR_LENGTH = 1.1
MOST_FOR_PICTURE = 1.25
MOST_MEGABYTES = 150
# They take a full round of simplifying, and their plans are never taken over, so they would not be new again.
STARTING_SHAPES = 2
# A session remembers the shape of the plan that it resizes, and eight before it. With more, each is new in every round.
FEWEST_SHAPES = STARTING_SHAPES + 10
HEADS, TOKENS, DEPTH = 12, 4096, 64


def runs_of(folder: Path) -> list[Feeds]:
    return [casekit.read_tensors(folder / run["inputs"]) for run in casekit.read_case(folder)["runs"]]


def crops_of(feeds: Feeds) -> list[Feeds]:
    ((name, picture),) = feeds.items()
    return [{name: picture[:, 3 * i :, 5 * i :].copy()} for i in range(FEWEST_SHAPES)]


def time_shapes(folder: Path, runs: list[Feeds], threads: int, rounds: int) -> tuple[float, float]:
    """The first and the second run at a shape, in ms: the mean over the shapes of the least time in any round."""
    if len(runs) < FEWEST_SHAPES:
        raise SystemExit(f"{folder} has {len(runs)} runs, but {FEWEST_SHAPES} are needed")
    case = casekit.read_case(folder)
    model = thaw.load(casekit.model_path(folder, case["model"]), inputs=list(runs[0]), outputs=case["outputs"])
    session = model.session(threads=threads)

    def time_run(feeds: Feeds) -> float:
        start = time.perf_counter()
        session.run(feeds)
        return (time.perf_counter() - start) * 1e3

    for feeds in runs[:STARTING_SHAPES]:
        session.run(feeds)
    # The first round grows the arena, and is left out.
    times = [[(time_run(feeds), time_run(feeds)) for feeds in runs[STARTING_SHAPES:]] for _ in range(1 + rounds)][1:]
    first, warm = np.min(times, axis=0).mean(axis=0)
    return first, warm


def attention_graph() -> str:
    def node(name: str, op: str, *inputs: str, **attributes: str) -> str:
        fields = [f'input: "{source}"' for source in inputs]
        fields += [f'attr {{ key: "{key}" value {{ {value} }} }}' for key, value in attributes.items()]
        return f'node {{ name: "{name}" op: "{op}" {" ".join(fields)} }}\n'

    floats = "type: DT_FLOAT"
    return "".join(
        [
            *(node(name, "Placeholder", dtype=floats) for name in "qkv"),
            node("scale", "Const", dtype=floats, value=f"tensor {{ dtype: DT_FLOAT float_val: {DEPTH**-0.5} }}"),
            node("scores", "BatchMatMulV2", "q", "k", T=floats, adj_y="b: true"),
            node("scaled", "Mul", "scores", "scale", T=floats),
            node("weights", "Softmax", "scaled", T=floats),
            node("y", "BatchMatMulV2", "weights", "v", T=floats),
        ]
    )


def attention_megabytes(command: str, threads: int) -> float:
    """The peak of the whole process."""
    random = np.random.default_rng(0)
    feeds: dict[str, Any] = {name: random.standard_normal((1, HEADS, TOKENS, DEPTH), np.float32) for name in "qkv"}
    with tempfile.TemporaryDirectory() as folder:
        model, inputs = Path(folder, "attention.pbtxt"), Path(folder, "inputs.npz")
        model.write_text(attention_graph())
        np.savez(inputs, **feeds)
        words = [command, "bench", str(model), f"--inputs={inputs}", f"--threads={threads}", "--seconds=0.1", "--json"]
        return float(json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)["peak_rss_mb"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lengths", type=Path, help=f"a case with {FEWEST_SHAPES} runs or more, each of another length")
    parser.add_argument("picture", type=Path, help="a case whose one input is a picture of any size")
    parser.add_argument("--thaw", default="build/thaw")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=10)
    options = parser.parse_args()

    # First, since a child's peak begins at the size of its parent.
    megabytes = attention_megabytes(options.thaw, options.threads)
    print(f"{HEADS} heads over {TOKENS} tokens: a peak of {megabytes:.0f} MB (at most {MOST_MEGABYTES})")
    passes = megabytes <= MOST_MEGABYTES
    for folder, runs, most in [
        (options.lengths, runs_of(options.lengths), MOST_FOR_LENGTH),
        (options.picture, crops_of(runs_of(options.picture)[0]), MOST_FOR_PICTURE),
    ]:
        first, warm = time_shapes(folder, runs, options.threads, options.rounds)
        print(f"{folder.name}: new shape {first:.2f} ms, warm {warm:.2f} ms, {first / warm:.3f} times (at most {most})")
        passes = passes and first <= most * warm
    return 0 if passes else 1


if __name__ == "__main__":
    sys.exit(main())
