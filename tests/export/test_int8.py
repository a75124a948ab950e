"""Files in eight bits, in their own runtimes. THAW names the command."""

import collections
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "command"))

import numpy as np
import onnx
from ai_edge_litert.interpreter import Interpreter
from graphs import ints, op
from networks import classifier, conv, dense, embedder, error_of, pictures, weights
from runtimes import RUNTIMES
from support import CommandTest, constant, placeholder

LOADERS = {extension: runtime() for extension, runtime in RUNTIMES.items()}
INT8 = ["--precision", "int8", "--ranges", "ranges.json"]
HALVED = op("pooled", "MaxPool", "wide", ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="SAME")


def onnx_layers(file):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(file.with_name("optimized.onnx"))
    onnxruntime.InferenceSession(file, options)
    kinds = [node.op_type for node in onnx.load(options.optimized_model_filepath).graph.node]
    return [kind[0] == "Q" or "Integer" in kind for kind in kinds if any(x in kind for x in ("Conv", "MatMul", "Gemm"))]


def openvino_layers(file):
    import openvino

    compiled = openvino.Core().compile_model(file, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    facts = [node.get_rt_info() for node in compiled.get_runtime_model().get_ops()]
    layers = [fact for fact in facts if fact["layerType"].astype(str) in ("Convolution", "FullyConnected")]
    return [layer["runtimePrecision"].astype(str) in ("u8", "i8") for layer in layers]


def tflite_operators(file):
    """Each operator's name, with the dtypes of its inputs."""
    interpreter = Interpreter(str(file))
    dtypes = {tensor["index"]: np.dtype(tensor["dtype"]).name for tensor in interpreter.get_tensor_details()}
    return [(entry["op_name"], [dtypes.get(i) for i in entry["inputs"]]) for entry in interpreter._get_ops_details()]


def tflite_layers(file):
    return [dtypes[1] == "int8" for name, dtypes in tflite_operators(file) if "CONV" in name or "CONNECTED" in name]


# For each layer that the runtime runs, whether it does so on integers.
INTEGER_LAYERS = {"onnx": onnx_layers, "xml": openvino_layers, "tflite": tflite_layers}


class Int8Files(CommandTest):
    def prepare(self, graph, samples, *options):
        self.write("net.pbtxt", graph)
        np.save(self.folder / "samples.npy", samples)
        self.output("calibrate", "net.pbtxt", "samples.npy", "--save", "ranges.json", *options)

    def convert(self, name, *options):
        self.output("convert", "net.pbtxt", name, *options)
        return self.folder / name

    def check(self, feeds, layers, options=INT8, most=1.25, outputs=()):
        """Each file is nearly as close to float32 as thaw's own eight bits are."""
        np.savez(self.folder / "in.npz", **feeds)
        expected, own = (self.results("net.pbtxt", "in.npz", *outputs, *words) for words in ([], options))
        for extension, load in LOADERS.items():
            with self.subTest(extension):
                file = self.convert(f"net.{extension}", *outputs, *options)
                found = load(file)(feeds)
                for name, wanted in expected.items():
                    self.assertLess(error_of(found[name], wanted), most * error_of(own[name], wanted))
                self.assertEqual(collections.Counter(INTEGER_LAYERS[extension](file)), layers)

    def assert_small(self, options):
        for name in ("net.onnx", "net.xml", "net.tflite"):
            weights = self.folder / name.replace("xml", "bin")
            sizes = [self.convert(name, *words) and weights.stat().st_size for words in ([], options)]
            self.assertLess(sizes[1], 0.35 * sizes[0], name)

    def test_a_classifier(self):
        self.prepare(classifier(), pictures(16), "--output", "last")
        self.check({"x": pictures(4)}, {True: 6}, outputs=["--output", "last"], most=1.6)

    def test_rows_with_their_own_ranges_and_an_embedding(self):
        self.write("net.pbtxt", embedder())
        self.check({"ids": np.arange(0, 200, 3, dtype="i4")}, {True: 2}, INT8[:2], most=1.5)
        self.assert_small(INT8[:2])

    def test_a_layer_that_is_kept_stays_in_float32(self):
        self.prepare(classifier(), pictures(16), "--keep", "wide/conv", "--output", "last")
        self.check({"x": pictures(4)}, {True: 5, False: 1}, outputs=["--output", "last"], most=1.6)

    def test_a_dense_layer_with_one_range(self):
        self.prepare(placeholder("x", [-1, 768]) + dense("y", "x", 768, 40), pictures(16).reshape(16, -1))
        self.check({"x": pictures(4).reshape(4, -1)}, {True: 1}, most=2.5)

    def test_a_transposed_convolution_explicit_padding_and_a_resize(self):
        graph = (
            placeholder("x", [1, 16, 16, 3])
            + conv("down", "x", 3, 3, 3, 16, stride=2)
            + weights("kernel", 4, 4, 12, 16)
            + ints("shape", [1, 16, 16, 12], dtype="DT_INT32")
            + op("up", "Conv2DBackpropInput", "shape", "kernel", "down", strides=[1, 2, 2, 1], padding="SAME")
            + ints("size", [32, 32], dtype="DT_INT32")
            + op("large", "ResizeNearestNeighbor", "up", "size")
            + weights("last", 3, 3, 12, 8)
            + op(
                "y",
                "Conv2D",
                "large",
                "last",
                strides=[1] * 4,
                padding="EXPLICIT",
                explicit_paddings=[0, 0, 2, 0, 0, 1, 0, 0],
            )
        )
        self.prepare(graph, pictures(16))
        self.check({"x": pictures(1)}, {True: 3}, most=1.6)
        self.assertEqual(self.floats_in("net.tflite"), ["QUANTIZE"])

    def test_a_layer_with_no_bias_and_two_readers(self):
        """OpenVINO applies the scales of such a layer twice, unless it is given a bias."""
        graph = placeholder("x", [-1, -1, -1, 3]) + op("rounded", "FakeQuantWithMinMaxArgs", "x", min=-1.0, max=1.0)
        graph += weights("kernel", 3, 3, 3, 3) + op("y", "Conv2D", "rounded", "kernel", strides=[1] * 4, padding="SAME")
        self.write("net.pbtxt", graph + op("sum", "AddV2", "y", "x"))
        feeds, options = {"x": pictures(2)}, ["--output", "y", "--output", "sum"]
        np.savez(self.folder / "in.npz", **feeds)
        found = LOADERS["xml"](self.convert("net.xml", *INT8[:2], *options))(feeds)
        self.assertLess(error_of(found["y"], self.results("net.pbtxt", "in.npz", *options)["y"]), 0.05)

    def test_a_mask_among_the_logits(self):
        for mask in (-1e9, -np.inf):
            graph = placeholder("x", [-1, 768]) + weights("kernel", 768, 8) + op("product", "MatMul", "x", "kernel")
            graph += constant("mask", [0, 0, mask, 0, 0, 0, 0, 0]) + op("logits", "BiasAdd", "product", "mask")
            self.prepare(graph + op("y", "Softmax", "logits"), pictures(16).reshape(16, -1))
            self.assert_close({"x": pictures(4).reshape(4, -1)}, 0.05)

    def test_a_result_that_is_far_finer_than_its_sums(self):
        graph = placeholder("x", [1, 16, 16, 3]) + conv("wide", "x", 3, 3, 3, 8, activation="Identity")
        graph += constant("low", 0) + constant("high", 1e-5) + op("y", "ClipByValue", "wide", "low", "high")
        self.prepare(graph, pictures(16))
        self.assert_close({"x": pictures(1)}, 0.15)

    def test_slopes_after_a_convolution_that_leaves_one_pixel(self):
        graph = placeholder("x", [-1, -1, -1, 768]) + conv("wide", "x", 1, 1, 768, 16, activation="Identity")
        graph += op("above", "Relu", "wide") + op("flipped", "Neg", "wide") + op("below", "Relu", "flipped")
        graph += weights("slopes", 16) + op("bent", "Mul", "slopes", "below") + op("y", "AddV2", "above", "bent")
        samples = pictures(64).reshape(-1, 1, 1, 768)
        self.prepare(graph, samples)
        self.assert_close({"x": samples[:1]}, 0.05)

    def test_a_dense_layer_after_a_pool_of_an_open_batch(self):
        graph = placeholder("x", [-1, 16, 16, 3]) + conv("wide", "x", 3, 3, 3, 32) + HALVED
        graph += ints("pixels", [1, 2], dtype="DT_INT32") + op("mean", "Mean", "pooled", "pixels")
        self.prepare(graph + dense("y", "mean", 32, 16), pictures(16))
        self.assert_close({"x": pictures(2)}, 0.1)

    def test_a_branch_that_reads_pooled_levels(self):
        graph = placeholder("x", [1, 16, 16, 3]) + conv("wide", "x", 3, 3, 3, 32) + HALVED
        graph += ints("axes", [0, 1, 2, 3]) + op("sum", "Sum", "x", "axes") + constant("far", -1e9)
        graph += op("flag", "Greater", "sum", "far") + op("switch", "Switch", "pooled", "flag")
        graph += op("then", "Tanh", "switch:1") + op("else", "Neg", "switch") + op("y", "Merge", "then", "else")
        self.prepare(graph, pictures(16))
        self.assert_close({"x": pictures(1)}, 0.1)

    def assert_close(self, feeds, most):
        np.savez(self.folder / "in.npz", **feeds)
        expected = self.results("net.pbtxt", "in.npz")["y"]
        for extension, load in LOADERS.items():
            found = load(self.convert(f"net.{extension}", *INT8))(feeds)["y"]
            self.assertLess(error_of(found, expected), most, extension)

    def floats_in(self, name):
        return [name for name, dtypes in tflite_operators(self.folder / name) if "float32" in dtypes]

    def test_tflite_with_int8_ends_holds_no_float(self):
        self.prepare(classifier(1) + op("shares", "Softmax", "scores"), pictures(16))
        self.assert_small(INT8)
        self.assertEqual(self.floats_in("net.tflite"), ["QUANTIZE"])
        interpreter = Interpreter(str(self.convert("ends.tflite", *INT8, "--int8-io")))
        self.assertEqual(self.floats_in("ends.tflite"), [])
        interpreter.allocate_tensors()
        (x,), (shares,) = interpreter.get_input_details(), interpreter.get_output_details()
        self.assertEqual((x["name"], shares["name"], shares["quantization"]), ("x", "shares", (1 / 256, -128)))
        picture, (scale, zero_point) = pictures(1), x["quantization"]
        interpreter.set_tensor(x["index"], np.clip(np.round(picture / scale + zero_point), -128, 127).astype("i1"))
        interpreter.invoke()
        np.save(self.folder / "x.npy", picture)
        expected = self.results("net.pbtxt", "x.npy")["shares"]
        np.testing.assert_allclose((interpreter.get_tensor(shares["index"]) + 128.0) / 256, expected, atol=0.01)

    def test_what_stays_in_float32_between_int8_ends_is_named(self):
        self.prepare(classifier(1) + op("waves", "Sin", "scores"), pictures(4))
        done = self.thaw("convert", "net.pbtxt", "net.tflite", *INT8, "--int8-io")
        self.assertEqual(done.returncode, 0)
        self.assertRegex(done.stderr, "not integer only.*'waves")

    def test_refusals(self):
        self.write("net.pbtxt", classifier())
        convert = ["convert", "net.pbtxt", "--precision", "int8"]
        self.assert_refused([*convert, "net.onnx", "--int8-io"], ".tflite")
        self.assert_refused([*convert, "net.onnx", "--weights", "f16"], "not both")
        self.assert_refused([*convert, "net.tflite", "--int8-io"], "'x' has no range")


if __name__ == "__main__":
    unittest.main()
