"""The forms in which layers and weights are written."""

import unittest

import numpy as np
from ai_edge_litert import schema_py_generated as tflite
from ai_edge_litert.interpreter import Interpreter
from converting import CASES, LOADERS, ConvertTest, casekit, placeholder
from graphs import filled, ints, op


def openvino_layers(file):
    """The kinds of layer that the CPU plugin runs."""
    import openvino

    model = openvino.Core().compile_model(str(file), "CPU").get_runtime_model()
    return {layer.get_rt_info()["layerType"].astype(str) for layer in model.get_ops()}


def tflite_operators(file):
    return {code.builtinCode for code in tflite.ModelT.InitFromPackedBuf(file.read_bytes()).operatorCodes}


class Forms(ConvertTest):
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


if __name__ == "__main__":
    unittest.main()
