#!/usr/bin/env python3
"""Show that loading grows with the number of nodes, and that a loop's memory does not grow with its steps."""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np


def node(name: str, op: str, *inputs: str, attrs: str = "") -> str:
    listed = " ".join(f"input: '{source}'" for source in inputs)
    return f"node {{ name: '{name}' op: '{op}' {listed} {attrs} }}\n"


def placeholder(name: str) -> str:
    return node(name, "Placeholder", attrs="attr { key: 'dtype' value { type: DT_FLOAT } }")


def constant(name: str, value: float, *controls: str) -> str:
    tensor = f"tensor {{ dtype: DT_FLOAT float_val: {value} }}"
    return node(name, "Const", *controls, attrs=f"attr {{ key: 'value' value {{ {tensor} }} }}")


def chain(nodes: int) -> str:
    """Blocks of five nodes, one after the other, that also all read the input."""
    lines, last = [placeholder("x")], "x"
    for i in range(nodes // 5):
        lines += [
            constant(f"c{i}", 0.5 + i % 7 / 100),
            node(f"m{i}", "Mul", last, f"c{i}"),
            node(f"t{i}", "Tanh", f"m{i}"),
        ]
        lines += [node(f"a{i}", "Add", f"t{i}", "x"), node(last := f"i{i}", "Identity", f"a{i}")]
    return "".join(lines)


def loop(steps: int) -> str:
    frame = "attr { key: 'frame_name' value { s: 'loop' } }"
    lines = [
        placeholder("x"),
        constant("zero", 0),
        constant("limit", steps, "^count/merge"),
        constant("one", 1, "^count/now"),
    ]
    lines += [node("less", "Less", "count/merge", "limit"), node("goes_on", "LoopCond", "less")]
    lines += [
        node("count/next", "Add", "count/now", "one"),
        node("value/next", "Tanh", "value/now"),
        node("y", "Exit", "value/switch"),
    ]
    for name, start in (("count", "zero"), ("value", "x")):
        lines += [
            node(f"{name}/enter", "Enter", start, attrs=frame),
            node(f"{name}/merge", "Merge", f"{name}/enter", f"{name}/back"),
            node(f"{name}/switch", "Switch", f"{name}/merge", "goes_on"),
            node(f"{name}/now", "Identity", f"{name}/switch:1"),
            node(f"{name}/back", "NextIteration", f"{name}/next"),
        ]
    return "".join(lines)


def measure(thaw: str, graph: str, elements: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        model, inputs = Path(scratch) / "model.pbtxt", Path(scratch) / "in.npz"
        model.write_text(graph)
        np.savez(inputs, x=np.ones(elements, np.float32))
        command = [thaw, "bench", str(model), "--inputs", str(inputs), "--threads", "1", "--seconds", "0.1", "--json"]
        figures: dict[str, float] = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--thaw", default="build/thaw", help="the command to measure")
    thaw = parser.parse_args().thaw
    graphs = [chain(10_000), chain(100_000)]
    rounds = [[measure(thaw, graph, 4)["load_ms"] for graph in graphs] for _ in range(5)]
    small, large = (statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"loading 10,000 nodes: {small:.0f} ms; 100,000 nodes: {large:.0f} ms, {large / small:.1f} times as long")
    for steps in (10, 10_000):
        peak = measure(thaw, loop(steps), 16_384)["peak_rss_mb"]
        print(f"a loop of {steps:,} steps over 64 KB: {peak:.1f} MB at the peak")


if __name__ == "__main__":
    main()
