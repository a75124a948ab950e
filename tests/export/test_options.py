"""The options and guarantees of `thaw convert`. THAW names the command."""

import os
import shlex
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
from ai_edge_litert import schema_py_generated as tflite
from ai_edge_litert.interpreter import Interpreter
from graphs import filled, ints, loop, op
from runtimes import RUNTIMES

CASES = Path(__file__).parent.parent / "conformance" / "cases"
UPSCALER = Path(__file__).parents[2] / "examples" / "upscale" / "upscale.pb"
ONE = "shape { dim { size: 1 } }"
LOADERS = {extension: runtime() for extension, runtime in RUNTIMES.items()}


def placeholder(name, shape, dtype="DT_FLOAT"):
    sizes = " ".join(f"dim {{ size: {size} }}" for size in shape)
    return op(name, "Placeholder", dtype=dtype, shape=f"shape {{ {sizes} }}")


def openvino_layers(file):
    """The kinds of layer that the CPU plugin runs."""
    import openvino

    model = openvino.Core().compile_model(str(file), "CPU").get_runtime_model()
    return {layer.get_rt_info()["layerType"].astype(str) for layer in model.get_ops()}


def tflite_operators(file):
    return {code.builtinCode for code in tflite.ModelT.InitFromPackedBuf(file.read_bytes()).operatorCodes}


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
            message = self.thaw("convert", CASES / "ops/unique_and_sets/model.pb", target, status=1)
            self.assertRegex(message, r"\n +ListDiff: .* \(node 'ListDiff")
            self.assertRegex(message, r"\n +Unique\w*: ")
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

    def test_recurrent_loops_become_layers_in_onnx(self):
        for case, layers in {
            "recurrent_cells_with_lengths": {"LSTM", "GRU"},
            "keras3_bidirectional": {"LSTM"},
            "tf1_bidirectional_rnn": {"LSTM"},
        }.items():
            folder = CASES / "ops" / case
            written = set(self.onnx_ops(folder / casekit.read_case(folder)["model"]))
            self.assertLessEqual(layers, written, case)
            self.assertNotIn("Loop", written, case)

    def test_openvino_runs_recurrent_layers_whole(self):
        for model, *options in (
            ("ops/keras3_bidirectional/saved_model",),
            ("keras/rnn_masking_k3zip/model.keras", "--output", "gru"),
        ):
            kinds = openvino_layers(self.convert(CASES / model, "model.xml", *options))
            self.assertIn("RNNSeq", kinds, model)
            self.assertNotIn("TensorIterator", kinds, model)

    def test_the_lstm_of_tflite_starts_afresh_in_each_run(self):
        folder = CASES / "keras/lstm_k3zip"
        ((name, steps),) = casekit.read_tensors(folder / "in0.npz").items()
        options = ["--output", "lstm_3"]
        expected = self.run_in_thaw(folder / "model.keras", name, steps, *options)
        shape = f"{name}={','.join(map(str, steps.shape))}"
        file = self.convert(folder / "model.keras", "model.tflite", "--shape", shape, *options)
        self.assertIn(tflite.BuiltinOperator.UNIDIRECTIONAL_SEQUENCE_LSTM, tflite_operators(file))
        interpreter = Interpreter(model_path=str(file))
        interpreter.allocate_tensors()
        for _ in range(2):
            interpreter.set_tensor(interpreter.get_input_details()[0]["index"], steps)
            interpreter.invoke()
            result = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
            np.testing.assert_allclose(result, expected, atol=1e-5)

    def test_openvino_refuses_int64_whose_high_bits_count(self):
        a, b = (placeholder(name, [2], "DT_INT64") for name in "ab")
        squares = loop("a", op("loop/goes_on", "Less", "loop/merge", "b"), op("loop/step", "Square", "loop/now"))
        for cause, nodes in {
            "Mul": op("wide", "Mul", "a", "b") + op("y", "Greater", "wide", "a"),
            "AddV2": op("y", "AddV2", "a", "b"),
            "Const": ints("wide", 2**32 + 5) + op("y", "Less", "a", "wide"),
            "Square": squares + op("y", "Cast", "loop/exit", DstT="DT_INT32"),
        }.items():
            message = self.thaw("convert", self.graph(a, b, nodes), self.folder / "y.xml", "--output", "y", status=1)
            self.assertIn(f"{cause}: the runtime computes int64 in 32 bits", message)
        total = self.graph(a, b, op("wide", "AddV2", "a", "b"), op("y", "Cast", "wide", DstT="DT_FLOAT"))
        self.assertIn("only while the result of node 'wide' fits", self.thaw("convert", total, self.folder / "y.xml"))
        low_bits = self.graph(a, b, op("wide", "Mul", "a", "b"), op("y", "Cast", "wide", DstT="DT_INT32"))
        run = LOADERS["xml"](self.convert(low_bits, "y.xml"))
        self.assertEqual(run({"a": np.int64([70000, 3]), "b": np.int64([70000, 5])})["y"].tolist(), [605032704, 15])

    def test_a_refusal_names_an_op_inside_a_loop_as_the_file_does(self):
        step = op("loop/step", "MatrixInverse", "loop/now")
        goes_on = ints("axes", [0, 1]) + op("sum", "Sum", "loop/merge", "axes") + filled("one", [], 1.0)
        nodes = loop("x", goes_on + op("loop/goes_on", "Less", "sum", "one"), step)
        message = self.thaw("convert", self.graph(placeholder("x", [2, 2]), nodes), self.folder / "y.onnx", status=1)
        self.assertIn("MatrixInverse: the format has no such op (node 'loop/step')", message)

    def test_a_seed_is_refused_unless_it_is_a_dropouts(self):
        noise = ints("shape", [4]) + op("noise", "RandomUniform", "shape", dtype="DT_FLOAT", seed=1)
        noisy = self.graph(placeholder("x", [4]), noise, op("y", "AddV2", "x", "noise"))
        self.assertIn("RandomUniform: it has a seed", self.thaw("convert", noisy, self.folder / "y.onnx", status=1))
        scaled = filled("ten", [], 10.0) + op("tens", "Mul", "noise", "ten") + op("y", "Floor", "tens")
        self.assertIn("has a seed", self.thaw("convert", self.graph(noise, scaled), self.folder / "y.onnx", status=1))
        mask = self.graph(placeholder("rate", []), noise, op("y", "GreaterEqual", "noise", "rate"))
        self.assertTrue(LOADERS["onnx"](self.convert(mask, "y.onnx"))({"rate": np.array(0, "float32")})["y"].all())

    def test_runtimes_refuse_pictures_that_a_convolution_cannot_take(self):
        conv = op("y", "Conv2D", "x", "w", strides=[1] * 4, padding="VALID")
        model = self.graph(placeholder("x", [-1] * 4), filled("w", [3, 3, 2, 4], 0.5), conv)
        for extension, load in LOADERS.items():
            run = load(self.convert(model, f"y.{extension}"))
            self.assertEqual(run({"x": np.ones([1, 3, 4, 2], "float32")})["y"].tolist(), [[[[9] * 4] * 2]])
            for small_or_grouped in ([1, 2, 4, 2], [1, 3, 4, 4]):
                with self.assertRaisesRegex(Exception, "(?i)shape|dimension", msg=extension):
                    run({"x": np.ones(small_or_grouped, "float32")})

    def test_openvino_pools_a_picture_whose_height_turns_out_to_be_0(self):
        rows = placeholder("rows", [-1], "DT_INT32") + op("kept", "Where", "rows") + ints("one", 1) + ints("all", [-1])
        rows += op("flat", "Reshape", "kept", "all") + op("cut", "GatherV2", "x", "flat", "one")
        pool = op("y", "MaxPool", "cut", ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="SAME")
        run = LOADERS["xml"](self.convert(self.graph(placeholder("x", [1, 2, 2, 1]), rows, pool), "y.xml"))
        x = np.arange(4, dtype="float32").reshape(1, 2, 2, 1)
        self.assertEqual(run({"x": x, "rows": np.int32([1, 0])})["y"].tolist(), [[[[1]]]])
        self.assertEqual(run({"x": x, "rows": np.int32([0, 0])})["y"].shape, (1, 0, 1, 1))

    def test_a_product_with_an_empty_constant_is_zeros(self):
        model = self.graph(placeholder("x", [-1, -1]), filled("w", [0, 3]), op("y", "MatMul", "x", "w"))
        for extension, load in LOADERS.items():
            result = load(self.convert(model, f"y.{extension}"))({"x": np.zeros([2, 0], "float32")})["y"]
            self.assertEqual(result.tolist(), [[0] * 3] * 2, extension)

    def test_half_weights_leave_bounds_and_results_alone(self):
        bounds = (1000 + np.arange(100) / 8).tolist()
        search = filled("bounds", [1, 100], *bounds) + op("y", "UpperBound", "bounds", "x", out_type="DT_INT32")
        model = self.graph(placeholder("x", [1, 1]), search)
        for extension, load in LOADERS.items():
            run = load(self.convert(model, f"y.{extension}", "--weights", "f16", "--output", "y", "--output", "bounds"))
            results = run({"x": np.float32([[1000.13]])})
            self.assertEqual((results["y"].item(), results["bounds"].tolist()), (2, [bounds]), extension)

    def test_onnx_gathers_whole_rows_of_strings(self):
        model = self.graph(placeholder("x", [2, 2], "DT_STRING"), ints("rows", [1, 0]), op("y", "Gather", "x", "rows"))
        result = LOADERS["onnx"](self.convert(model, "y.onnx"))({"x": np.array([["a", "b"], ["c", "d"]])})["y"]
        self.assertEqual(result.tolist(), [[b"c", b"d"], [b"a", b"b"]])

    def test_the_model_is_never_overwritten(self):
        source = self.folder / "model.bin"
        source.write_bytes(UPSCALER.read_bytes())
        self.assertIn("would overwrite", self.thaw("convert", source, self.folder / "model.xml", status=1))
        self.assertEqual(source.read_bytes(), UPSCALER.read_bytes())

    def test_a_tied_weight_is_written_once(self):
        numbers = np.random.default_rng(0).integers(0, 99, (300, 40)).astype("float32")
        model = self.graph(
            placeholder("ids", [-1], "DT_INT32"),
            filled("table", numbers.shape, *numbers.ravel().tolist()),
            op("rows", "Gather", "table", "ids"),
            op("y", "MatMul", "rows", "table", transpose_b=True),
        )
        for extension, load in LOADERS.items():
            target = self.convert(model, f"y.{extension}", "--output", "y")
            weights = target.with_suffix(".bin") if extension == "xml" else target
            self.assertLess(weights.stat().st_size, 1.1 * numbers.nbytes)
            np.testing.assert_array_equal(load(target)({"ids": np.int32([7, 2])})["y"], numbers[[7, 2]] @ numbers.T)

    def test_segments_are_scattered(self):
        rows, ids = placeholder("rows", [-1, 8]), placeholder("ids", [-1], "DT_INT32")
        written = self.onnx_ops(self.graph(rows, ids, op("y", "SegmentSum", "rows", "ids")))
        self.assertIn("ScatterElements", written)
        self.assertNotIn("Where", written)

    def test_tflite_operators_have_the_versions_that_their_options_need(self):
        def versions(*nodes):
            file = self.convert(self.graph(placeholder("x", [1, 8, 8, 2]), *nodes), "y.tflite")
            model = tflite.ModelT.InitFromPackedBuf(file.read_bytes())
            (entry,) = model.metadata
            self.assertEqual(entry.name, b"min_runtime_version")
            return [code.version for code in model.operatorCodes], bytes(model.buffers[entry.buffer].data).strip(b"\0")

        def layer(kind, shape, **more):
            return filled("w", shape, 0.5, 2.0), op("y", kind, "x", "w", strides=[1] * 4, padding="SAME", **more)

        def resize(**sampling):
            return ints("size", [5, 7], dtype="DT_INT32"), op("y", "ResizeBilinear", "x", "size", **sampling)

        depthwise = ("DepthwiseConv2dNative", [3, 3, 2, 1])
        self.assertEqual(versions(*layer(*depthwise)), ([1], b"1.14.0"))
        self.assertEqual(versions(*layer(*depthwise, dilations=[1, 2, 2, 1])), ([2], b"1.14.0"))
        self.assertEqual(versions(*resize()), ([1], b"1.14.0"))
        self.assertEqual(versions(*resize(half_pixel_centers=True)), ([3], b"2.2.0"))

    def test_an_unknown_extension_is_a_bad_command_line(self):
        self.assertIn(".tflite", self.thaw("convert", UPSCALER, self.folder / "model.engine", status=2))


if __name__ == "__main__":
    unittest.main()
