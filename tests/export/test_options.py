"""The options and guarantees of `thaw convert`."""

import shlex
import unittest

import numpy as np
import onnx
from converting import CASES, LOADERS, UPSCALER, ConvertTest, casekit, placeholder
from graphs import filled, ints, loop, op


class Options(ConvertTest):
    def upscaled(self):
        """The input's name, a picture, and what thaw itself makes of it."""
        name = onnx.load(self.convert(UPSCALER, "plain.onnx")).graph.input[0].name
        picture = 255 * np.random.default_rng(0).random((1, 9, 12, 3), np.float32)
        return name, picture, self.run_in_thaw(UPSCALER, name, picture)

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
            message = self.thaw("convert", CASES / "ops/bessel_overflows/model.pb", target, status=1)
            for name in ("BesselI0", "BesselI1"):
                self.assertIn(f"  {name}: the format has no such op (node '{name}')\n", message)
            self.assertNotIn("float64", message)
            self.assertEqual(target.read_text(), "old")
        self.assertEqual(len(list(self.folder.iterdir())), len(LOADERS))

    def test_weights_that_cannot_be_written_leave_the_network_alone(self):
        (self.folder / "old.xml").write_text("old")
        (self.folder / "old.bin").mkdir()
        self.assertIn("old.bin", self.thaw("convert", UPSCALER, self.folder / "old.xml", status=1))
        self.assertEqual((self.folder / "old.xml").read_text(), "old")

    def test_an_input_that_is_not_needed_gets_a_warning(self):
        model = self.graph(placeholder("x", [2]), placeholder("spare", [2]), op("y", "Neg", "x"))
        words = ["convert", model, self.folder / "y.onnx", "--output", "y", "--input", "x"]
        self.assertEqual(self.thaw(*words), "")
        self.assertIn("do not need the input 'spare'", self.thaw(*words, "--input", "spare"))

    def test_a_refusal_names_the_inputs_behind_a_text_front(self):
        model = self.graph(
            placeholder("words", [-1], "DT_STRING"),
            op("hashed", "StringToHashBucketFast", "words", num_buckets=3),
            filled("table", [3], 1.0, 2.0, 3.0),
            op("y", "Gather", "table", "hashed"),
        )
        for extension, load in LOADERS.items():
            message = self.thaw("convert", model, self.folder / f"y.{extension}", status=1)
            self.assertIn("StringToHashBucketFast: ", message)
            advice = shlex.split(message.partition("The rest converts with ")[2])
            self.assertEqual(advice[:2], ["--input", "hashed"])
            run = load(self.convert(model, f"y.{extension}", *advice))
            self.assertEqual([*run({"hashed": np.int64([2, 0])}).values()][0].tolist(), [3, 1])

    def test_two_runs_with_state_are_one_of_twice_the_steps(self):
        folder, first = CASES / "keras/rnn_stateful_k3zip", self.folder / "model.state.npz"
        model = folder / "model.keras"
        ((name, steps),) = casekit.read_tensors(folder / "in0.npz").items()
        expected = self.run_in_thaw(model, name, np.concatenate([steps, steps], 1), "--output", "gru")
        self.assertIn("--state", self.thaw("convert", model, self.folder / "no.onnx", status=1))
        for extension, load in LOADERS.items():
            run = load(self.convert(model, f"model.{extension}", "--output", "gru", "--state"))
            state = casekit.read_tensors(first)
            once = run({name: steps} | state)
            twice = run({name: steps} | {key: once[f"{key}/next"] for key in state})
            np.testing.assert_allclose(np.concatenate([once["gru"], twice["gru"]], 1), expected, atol=1e-5)

    def test_state_that_cannot_be_written_leaves_the_model_alone(self):
        (self.folder / "old.onnx").write_text("old")
        model = CASES / "keras/rnn_stateful_k3zip/model.keras"
        (self.folder / "old.state.npz").mkdir()
        self.thaw("convert", model, self.folder / "old.onnx", "--state", status=1)
        self.assertEqual((self.folder / "old.onnx").read_text(), "old")

    def test_a_refusal_names_an_op_inside_a_loop_as_the_file_does(self):
        step = op("loop/step", "MatrixInverse", "loop/now")
        goes_on = ints("axes", [0, 1]) + op("sum", "Sum", "loop/merge", "axes") + filled("one", [], 1.0)
        nodes = loop("x", goes_on + op("loop/goes_on", "Less", "sum", "one"), step)
        message = self.thaw("convert", self.graph(placeholder("x", [2, 2]), nodes), self.folder / "y.onnx", status=1)
        self.assertIn("MatrixInverse: the format has no such op (node 'loop/step')", message)

    def test_half_weights_leave_bounds_and_results_alone(self):
        bounds = (1000 + np.arange(100) / 8).tolist()
        search = filled("bounds", [1, 100], *bounds) + op("y", "UpperBound", "bounds", "x", out_type="DT_INT32")
        model = self.graph(placeholder("x", [1, 1]), search)
        for extension, load in LOADERS.items():
            run = load(self.convert(model, f"y.{extension}", "--weights", "f16", "--output", "y", "--output", "bounds"))
            results = run({"x": np.float32([[1000.13]])})
            self.assertEqual((results["y"].item(), results["bounds"].tolist()), (2, [bounds]), extension)

    def test_the_model_is_never_overwritten(self):
        source = self.folder / "model.bin"
        source.write_bytes(UPSCALER.read_bytes())
        self.assertIn("would overwrite", self.thaw("convert", source, self.folder / "model.xml", status=1))
        self.assertEqual(source.read_bytes(), UPSCALER.read_bytes())

    def test_an_unknown_extension_is_a_bad_command_line(self):
        self.assertIn(".tflite", self.thaw("convert", UPSCALER, self.folder / "model.engine", status=2))


if __name__ == "__main__":
    unittest.main()
