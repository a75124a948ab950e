"""What the tests of `thaw convert` share. THAW names the command."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "conformance"))
sys.path.insert(0, str(Path(__file__).parent.parent / "command"))

import casekit
import numpy as np
import onnx
from graphs import op
from runtimes import RUNTIMES

CASES = Path(__file__).parent.parent / "conformance" / "cases"
UPSCALER = Path(__file__).parents[2] / "examples" / "upscale" / "upscale.pb"
LOADERS = {extension: runtime() for extension, runtime in RUNTIMES.items()}


def placeholder(name, shape, dtype="DT_FLOAT"):
    sizes = " ".join(f"dim {{ size: {size} }}" for size in shape)
    return op(name, "Placeholder", dtype=dtype, shape=f"shape {{ {sizes} }}")


class ConvertTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def thaw(self, *words, status=0):
        done = subprocess.run([os.environ["THAW"], *map(str, words)], capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr

    def convert(self, model, name, *options):
        self.thaw("convert", model, self.folder / name, *options)
        return self.folder / name

    def graph(self, *nodes):
        (self.folder / "graph.pbtxt").write_text("".join(nodes))
        return self.folder / "graph.pbtxt"

    def run_in_thaw(self, model, name, feed, *options):
        np.savez(self.folder / "in.npz", **{name: feed})
        shape = f"{name}={','.join(map(str, feed.shape))}"
        files = ["--inputs", self.folder / "in.npz", "--save", self.folder / "out.npz"]
        self.thaw("run", model, "--shape", shape, *files, *options)
        (result,) = casekit.read_tensors(self.folder / "out.npz").values()
        return result

    def onnx_ops(self, model, *options):
        return [node.op_type for node in onnx.load(self.convert(model, "model.onnx", *options)).graph.node]
