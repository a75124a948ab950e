"""The options and guarantees of `thaw convert`. THAW names the command."""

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
from graphs import ints, op
from runtimes import RUNTIMES

CASES = Path(__file__).parent.parent / "conformance" / "cases"
UPSCALER = Path(__file__).parents[2] / "examples" / "upscale" / "upscale.pb"
ONE = "shape { dim { size: 1 } }"
LOADERS = {extension: runtime() for extension, runtime in RUNTIMES.items()}


class Convert(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def thaw(self, *words, status=0):
        done = subprocess.run([os.environ["THAW"], *map(str, words)], capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr

    def convert(self, model, name, *options):
        self.thaw("convert", model, self.folder / name, *options)
        return self.folder / name

    def upscaled(self):
        """The input's name, a picture, and what thaw itself makes of it."""
        name = onnx.load(self.convert(UPSCALER, "plain.onnx")).graph.input[0].name
        picture = 255 * np.random.default_rng(0).random((1, 9, 12, 3), np.float32)
        np.savez(self.folder / "in.npz", **{name: picture})
        self.thaw("run", UPSCALER, "--inputs", self.folder / "in.npz", "--save", self.folder / "out.npz")
        (result,) = casekit.read_tensors(self.folder / "out.npz").values()
        return name, picture, result

    def test_channels_first_turns_both_ends(self):
        name, picture, expected = self.upscaled()
        for extension, load in LOADERS.items():
            run = load(self.convert(UPSCALER, f"model.{extension}", "--channels-first"))
            (result,) = run({name: picture.transpose(0, 3, 1, 2).copy()}).values()
            np.testing.assert_allclose(result, expected.transpose(0, 3, 1, 2), atol=1e-2, err_msg=extension)

    def test_transposes_stand_only_at_the_ends(self):
        for options, count in (((), 2), (("--channels-first",), 0)):
            graph = onnx.load(self.convert(UPSCALER, "model.onnx", *options)).graph
            self.assertEqual([node.op_type for node in graph.node].count("Transpose"), count)

    def test_half_weights_halve_the_file(self):
        name, picture, expected = self.upscaled()
        for extension, load in LOADERS.items():
            whole = self.convert(UPSCALER, f"whole.{extension}")
            half = self.convert(UPSCALER, f"half.{extension}", "--weights", "f16")
            holder = ".bin" if extension == "xml" else half.suffix
            self.assertLess(half.with_suffix(holder).stat().st_size, 0.6 * whole.with_suffix(holder).stat().st_size)
            (result,) = load(half)({name: picture}).values()
            np.testing.assert_allclose(result, expected, atol=0.5, err_msg=extension)

    def test_shape_fixes_sizes_and_leaves_others_open(self):
        name, _, _ = self.upscaled()
        graph = onnx.load(self.convert(UPSCALER, "model.onnx", "--shape", f"{name}=?,8,6,3")).graph
        sizes = [size.dim_param or size.dim_value for size in graph.output[0].type.tensor_type.shape.dim]
        self.assertEqual(sizes, ["size0", 16, 12, 3])

    def test_the_same_model_gives_the_same_bytes(self):
        for extension in LOADERS:
            first, second = (self.convert(CASES / "ops/tf2_while/model.pb", f"{n}.{extension}") for n in "ab")
            self.assertEqual(first.read_bytes(), second.read_bytes())

    def test_a_refusal_lists_every_op_and_leaves_files_alone(self):
        for extension in LOADERS:
            target = self.folder / f"old.{extension}"
            target.write_text("old")
            message = self.thaw("convert", CASES / "ops/unique_and_sets/model.pb", target, status=1)
            self.assertIn("Unique", message)
            self.assertIn("NotIn", message)
            self.assertEqual(target.read_text(), "old")
        self.assertEqual(len(list(self.folder.iterdir())), len(LOADERS))

    def test_weights_that_cannot_be_written_leave_the_network_alone(self):
        (self.folder / "old.xml").write_text("old")
        (self.folder / "old.bin").mkdir()
        self.assertIn("old.bin", self.thaw("convert", UPSCALER, self.folder / "old.xml", status=1))
        self.assertEqual((self.folder / "old.xml").read_text(), "old")

    def test_random_integers_fill_their_range_and_stay_in_it(self):
        def draw(low, high, **seed):
            limits = ints("low", low) + ints("high", high) + op("shape", "Placeholder", dtype="DT_INT32", shape=ONE)
            (self.folder / "r.pbtxt").write_text(limits + op("y", "RandomUniformInt", "shape", "low", "high", **seed))
            return self.folder / "r.pbtxt"

        for low, high in ((-3, 5), (2**60 + 1, 2**60 + 9), (0, 2**40), (-(2**63), 2**63 - 1)):
            run = LOADERS["onnx"](self.convert(draw(low, high), "r.onnx"))
            numbers = run({"shape": np.int32([4000])})["y"].tolist()
            self.assertEqual({(number - low) * 8 // (high - low) for number in numbers}, set(range(8)))
            self.assertEqual(len(set(numbers)) > 3990, high - low > 8)
        self.assertIn("seed", self.thaw("convert", draw(0, 9, seed=1), self.folder / "seeded.onnx", status=1))

    def test_an_unknown_extension_is_a_bad_command_line(self):
        self.assertIn(".tflite", self.thaw("convert", UPSCALER, self.folder / "model.engine", status=2))


if __name__ == "__main__":
    unittest.main()
