#!/usr/bin/env python3
"""Compose random graphs, convert each, and hold the formats' own runtimes against TensorFlow 2.

    tests/differential/compare_exports.py --thaw build/thaw --consumers PYTHON --graphs 2000

One graph in four is a network from compare.py. The others are a few ops on a tensor of any dtype and rank, which may
be empty. Half have fixed shapes, and half open ones. A graph may be refused; one that converts and is wrong is
written as a conformance case under --failures.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(TESTS / "conformance"), str(TESTS / "conformance/generators")]

from common import ORACLE, run_graph, tf, v1, write_graph

import casekit
import compare
from op_draw import DTYPES, OpDraw
from op_steps import EXACT, ROUNDING

CHECK_EXPORTS = TESTS / "export/check_exports.py"
FORMATS = ("onnx", "xml", "tflite")
NETWORK_EVERY = 4
# How each runtime refuses a picture of open size that is smaller than a window, as the manual says that it does.
PICTURE_REFUSALS = {
    "onnx": "Invalid input shape|cannot be reshaped|Computed output dimension is <= 0",
    "xml": "Can't set the input tensor",
    "tflite": "failed to reshape|Invalid begin|SizeOfDimension.input, [12]. > 0",
}
# What a step raises on a tensor that it does not suit.
UNSUITED = (ValueError, TypeError, IndexError, ZeroDivisionError, tf.errors.OpError)


def build_ops(seed):
    """The names of the steps, the graph, its feeds, and the tensors to fetch."""
    d = OpDraw(seed)
    v1.enable_control_flow_v2()
    names = [d.pick(*EXACT) for _ in range(d.pick(0, 0, 1))] + [d.pick(*EXACT, *ROUNDING, *ROUNDING)]
    with tf.Graph().as_default() as graph:
        x = d.fed(d.values(d.sizes(d.pick(0, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7)), d.pick(*DTYPES)))
        for name in names:
            x = (EXACT | ROUNDING)[name](d, x)
            # Halves round otherwise in each runtime, as soon as they are not exact.
            if x.dtype == tf.float16 and name in ("arithmetic", "unary", "product"):
                raise ValueError("not exact")
        with tf.control_dependencies(v1.get_collection(v1.GraphKeys.TABLE_INITIALIZERS)):
            x = tf.identity(x, "y")
    graph_def = graph.as_graph_def()
    if d.chance(0.5):
        for node in (node for node in graph_def.node if node.op == "Placeholder"):
            for dim in node.attr["shape"].shape.dim:
                dim.size = -1
    return names, graph_def, d.feeds, [x.name]


def write_ops_case(seed, folder):
    try:
        names, graph_def, feeds, fetches = build_ops(seed)
        runs = run_graph(graph_def, [feeds], fetches)
    except UNSUITED:
        return False
    casekit.write_case(folder, f"Random ops (seed {seed}: {', '.join(names)}).", "model.pb", runs, ORACLE)
    write_graph(graph_def, folder / "model.pb")
    return True


def loses_all_pixels(folder):
    """Whether a picture is too small for its window, or has no pixels, so that TensorFlow gives an empty result."""
    graph_def = v1.GraphDef.FromString((folder / "model.pb").read_bytes())
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(compare.channels_last_twin(graph_def), name="")
    windows = [op.outputs[0].name for op in graph.get_operations() if "padding" in op.node_def.attr]
    feeds = [casekit.read_tensors(folder / run["inputs"]) for run in casekit.read_case(folder)["runs"]]
    runs = run_graph(graph.as_graph_def(), feeds, windows) if windows else []
    return any(0 in picture.shape[1:] for _, pictures in runs for picture in pictures.values())


def write_network_case(seed, folder):
    folder.mkdir(exist_ok=True)
    return compare.write_case(replace(compare.Recipe.random(seed), openness=seed % 2), folder)


def write_cases(root, count, seed):
    for number in range(count):
        kind, write = ("ops", write_ops_case) if number % NETWORK_EVERY else ("network", write_network_case)
        while not write(seed, root / "draft"):
            seed += 1
        (root / "draft").rename(root / f"{kind}_{seed}")
        seed += 1


def check(root, extension, options):
    """Whether no case is wrong."""
    command = [options.consumers, "-B", CHECK_EXPORTS, "--thaw", options.thaw, "--format", extension, root]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    right, refused = map(int, re.search(r"(\d+) right, (\d+) refused", done.stdout).groups())
    too_small = wrong = 0
    for name, reason in re.findall(r"^wrong [^/]*/(\w+): (.*)", done.stdout, re.MULTILINE):
        if re.search(PICTURE_REFUSALS[extension], reason) and loses_all_pixels(root / name):
            too_small += 1
            continue
        wrong += 1
        shutil.copytree(root / name, options.failures / extension / name, dirs_exist_ok=True)
        print(f"FAIL {extension}: {casekit.read_case(root / name)['about']} {reason}")
    print(f"{extension}: {right} right, {refused} refused, {too_small} with a picture too small to run, {wrong} wrong")
    return wrong == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--thaw", default="build/thaw", help="the command to test")
    parser.add_argument("--consumers", default=sys.executable, help="a Python with tests/export/requirements.txt")
    parser.add_argument("--formats", nargs="*", choices=FORMATS, default=FORMATS)
    parser.add_argument("--graphs", type=int, default=200, help="how many to compare")
    parser.add_argument("--seed", type=int, default=0, help="that of the first graph")
    parser.add_argument("--keep", type=Path, help="a new folder for all the cases, so that they can be checked again")
    parser.add_argument("--failures", type=Path, default=Path("build/differential"), help="gets a case for each fault")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        root = options.keep or Path(scratch) / "random"
        root.mkdir(parents=True)
        write_cases(root, options.graphs, options.seed)
        verdicts = [check(root, extension, options) for extension in options.formats]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
