#!/usr/bin/env python3
"""Compose random graphs, and hold both of thaw's backends against TensorFlow 2 on each.

    tests/differential/compare.py --thaw build/thaw --graphs 2000

Some become SavedModels whose weights come from a restore op and an init op. A graph on which they differ is shrunk, and
written as a conformance case under --failures.
"""

import argparse
import shutil
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(TESTS / "conformance"), str(TESTS / "conformance/generators")]

from common import ORACLE, Draw, channels_last_twin, np, run_graph, tf, v1, write_graph

import casekit
import check_cases
from saved_models import run_saved_model, write_saved_model
from steps import STEPS

MOST_ELEMENTS = 400_000
SAVED_MODEL_EVERY = 5


@dataclass(frozen=True)
class Recipe:
    """Each step draws from its own seed, so that the others stay much the same when one is left out."""

    seed: int
    steps: tuple
    openness: float = 0.7  # The chance that the batch size, the height or the width is left open.

    @staticmethod
    def random(seed):
        d = Draw(np.random.RandomState(seed))
        names = [*STEPS, *["conv", "scale_or_shift", "activation"] * 3]
        return Recipe(seed, tuple((d.pick(*names), d.int(0, 2**31 - 2)) for _ in range(d.int(2, 9))))

    def __str__(self):
        return f"seed {self.seed}: " + ", ".join(name for name, _ in self.steps)


class GraphDraw(Draw):
    """A draw that knows the tensors made so far."""

    def __init__(self, seed):
        super().__init__(np.random.RandomState(seed))
        self.inputs, self.images, self.fetches = [], [], []

    def earlier(self):
        return self.pick(*self.images)

    def maybe_fetch(self, tensor):
        """Now and then fetch a tensor, which gives it another reader."""
        if self.chance(0.15):
            self.fetches.append(tensor)
        return tensor

    def keep(self, image):
        """The same, and later steps may read it."""
        self.images.append(image)
        return self.maybe_fetch(image)


def build(recipe):
    """The graph, the feeds of two runs, and the names to fetch."""
    d = GraphDraw(recipe.seed)
    (v1.enable_control_flow_v2 if d.chance(0.5) else v1.disable_control_flow_v2)()
    depth, dynamic = d.pick(1, 3, 4, 7, 16, 19), [d.chance(recipe.openness) for _ in range(3)]
    first, second = ([d.int(1, 2), d.int(4, 20), d.int(4, 20)] for _ in range(2))
    second[0] = d.pick(0, second[0], second[0])
    second = [b if varies else a for a, b, varies in zip(first, second, dynamic, strict=True)]
    feeds = [{"input:0": d.normal([*sizes, depth])} for sizes in (first, second)]
    with tf.Graph().as_default() as graph:
        declared = [None if varies else size for size, varies in zip(first, dynamic, strict=True)]
        d.inputs.append(v1.placeholder(tf.float32, [*declared, depth], "input"))
        d.images.append(d.inputs[0])
        for name, seed in recipe.steps:
            d.rng.seed(seed)
            image = STEPS[name](d, d.images[-1] if d.chance(0.85) else d.earlier())
            if image.shape.rank != 4 or image.shape[-1] is None:
                raise ValueError("the channels are unknown")
            d.keep(image)
        fetches = list(dict.fromkeys(tensor.name for tensor in [*d.fetches, d.images[-1]]))
    return graph.as_graph_def(), feeds, fetches


def is_steady(graph_def, runs, fetches):
    """Whether TensorFlow agrees with itself when the inputs move by a few roundings."""
    rng = np.random.RandomState(0)
    moved = [
        {name: value * np.float32(1 + 5e-7 * rng.standard_normal(value.shape)) for name, value in feeds.items()}
        for feeds, _ in runs
    ]
    pairs = zip(runs, run_graph(graph_def, moved, fetches), strict=True)
    return not any(casekit.judge({}, expected, got, 0.25) for (_, expected), (_, got) in pairs)


def write_case(recipe, folder):
    """False where TensorFlow refuses the graph, or its answer could not tell right from wrong."""
    try:
        graph_def, feeds, fetches = build(recipe)
        twin = channels_last_twin(graph_def)
        runs = run_graph(twin, feeds, fetches)
    except (ValueError, TypeError, tf.errors.OpError):
        return False
    values = [value for _, expected in runs for value in expected.values() if value.size]
    if not values or any(value.size >= MOST_ELEMENTS or not np.abs(value).max() > 1e-3 for value in values):
        return False
    # What is constant by construction hides TensorFlow's own rounding from the check below.
    if any(value.size > 1 and value.min() == value.max() for value in values):
        return False
    if not is_steady(twin, runs, fetches):
        return False
    shutil.rmtree(folder / "saved_model", ignore_errors=True)
    write_graph(graph_def, folder / "model.pb")
    model = "model.pb"
    if recipe.seed % SAVED_MODEL_EVERY == 0 and twin == graph_def:
        model = "saved_model"
        write_saved_model(Draw(np.random.RandomState(recipe.seed)), graph_def, folder / model)
        runs = run_saved_model(folder / model, feeds, fetches)
    casekit.write_case(folder, f"A random graph ({recipe}).", model, runs, ORACLE)
    return True


def find_fault(folder, options):
    for device in ("cpu", "reference"):
        if fault := check_cases.check(folder, options, ["--device", device]):
            return f"{device}: {fault}"
    return None


def shrink(recipe, folder, options):
    """Leave out steps for as long as a fault remains."""
    for index in reversed(range(len(recipe.steps))):
        smaller = replace(recipe, steps=recipe.steps[:index] + recipe.steps[index + 1 :])
        if smaller.steps and write_case(smaller, folder) and find_fault(folder, options):
            return shrink(smaller, folder, options)
    return recipe


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--thaw", default="build/thaw", help="the command to test")
    parser.add_argument("--graphs", type=int, default=200, help="how many to compare")
    parser.add_argument("--seed", type=int, default=0, help="that of the first graph")
    parser.add_argument("--failures", type=Path, default=Path("build/differential"), help="gets a case for each fault")
    options = parser.parse_args(namespace=argparse.Namespace(timeout=120, loosen=1.0))

    compared, failed, seed = 0, 0, options.seed
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        while compared < options.graphs:
            recipe, seed = Recipe.random(seed), seed + 1
            if not write_case(recipe, folder):
                continue
            compared += 1
            if find_fault(folder, options):
                failed += 1
                recipe = shrink(recipe, folder, options)
                write_case(recipe, folder)
                shutil.copytree(folder, options.failures / f"random_{recipe.seed}", dirs_exist_ok=True)
                print(f"FAIL {recipe}: {find_fault(folder, options)}", flush=True)
    print(f"{seed - options.seed - compared} more were drawn that TensorFlow refuses or answers unsteadily")
    print(f"{compared - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
