"""What lies at the limits of the runtimes: it is right, or thaw or the runtime refuses it."""

import itertools
import unittest

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from converting import LOADERS, ConvertTest, placeholder
from graphs import filled, ints, loop, op

ONE = "shape { dim { size: 1 } }"


class Limits(ConvertTest):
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

    def test_a_seed_is_refused_unless_it_is_a_dropouts(self):
        noise = ints("shape", [4]) + op("noise", "RandomUniform", "shape", dtype="DT_FLOAT", seed=1)
        noisy = self.graph(placeholder("x", [4]), noise, op("y", "AddV2", "x", "noise"))
        self.assertIn("RandomUniform: it has a seed", self.thaw("convert", noisy, self.folder / "y.onnx", status=1))
        scaled = filled("ten", [], 10.0) + op("tens", "Mul", "noise", "ten") + op("y", "Floor", "tens")
        self.assertIn("has a seed", self.thaw("convert", self.graph(noise, scaled), self.folder / "y.onnx", status=1))
        drawn = placeholder("rate", []) + noise + op("kept", "GreaterEqual", "noise", "rate")
        self.assertIn("has a seed", self.thaw("convert", self.graph(drawn), self.folder / "y.onnx", status=1))
        dropout = self.graph(
            drawn, filled("x", [], 2.0), filled("zero", [], 0.0), op("y", "SelectV2", "kept", "x", "zero")
        )
        run = LOADERS["onnx"](self.convert(dropout, "y.onnx"))
        self.assertEqual(run({"rate": np.array(0, "float32")})["y"].tolist(), [2] * 4)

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
        lengths = ints("one", 1) + op("sums", "Sum", "mask", "one") + op("y", "Cast", "sums", DstT="DT_FLOAT")
        run = LOADERS["xml"](self.convert(self.graph(placeholder("mask", [128, 512], "DT_INT64"), lengths), "y.xml"))
        self.assertEqual(run({"mask": np.ones([128, 512], "int64")})["y"].tolist(), [512] * 128)
        low_bits = self.graph(a, b, op("wide", "Mul", "a", "b"), op("y", "Cast", "wide", DstT="DT_INT32"))
        run = LOADERS["xml"](self.convert(low_bits, "y.xml"))
        self.assertEqual(run({"a": np.int64([70000, 3]), "b": np.int64([70000, 5])})["y"].tolist(), [605032704, 15])

    def test_runtimes_refuse_pictures_that_a_convolution_cannot_take(self):
        conv = op("y", "Conv2D", "x", "w", strides=[1] * 4, padding="VALID")
        model = self.graph(placeholder("x", [-1] * 4), filled("w", [3, 3, 2, 4], 0.5), conv)
        for extension, load in LOADERS.items():
            run = load(self.convert(model, f"y.{extension}"))
            self.assertEqual(run({"x": np.ones([1, 3, 4, 2], "float32")})["y"].tolist(), [[[[9] * 4] * 2]])
            for small_or_grouped in ([1, 2, 4, 2], [1, 3, 4, 4]):
                with self.assertRaisesRegex(Exception, "(?i)shape|dimension", msg=extension):
                    run({"x": np.ones(small_or_grouped, "float32")})

    def test_runtimes_refuse_a_picture_that_is_smaller_than_a_pool(self):
        pool = op("y", "MaxPool", "x", ksize=[1, 2, 3, 1], strides=[1, 2, 2, 1], padding="VALID")
        for extension, load in LOADERS.items():
            run = load(self.convert(self.graph(placeholder("x", [1, -1, -1, 1]), pool), f"y.{extension}"))
            self.assertEqual(run({"x": np.ones([1, 2, 3, 1], "float32")})["y"].tolist(), [[[[1]]]])
            for small in ([1, 1, 3, 1], [1, 2, 2, 1]):
                with self.assertRaisesRegex(Exception, "(?i)shape|slice", msg=extension):
                    run({"x": np.ones(small, "float32")})

    def test_runtimes_refuse_a_sound_that_is_shorter_than_a_long_pool(self):
        pool = op("y", "MaxPool", "x", ksize=[1, 1, 70000, 1], strides=[1, 1, 70000, 1], padding="VALID")
        for extension, load in LOADERS.items():
            run = load(self.convert(self.graph(placeholder("x", [1, 1, -1, 1]), pool), f"y.{extension}"))
            self.assertEqual(run({"x": np.ones([1, 1, 70000, 1], "float32")})["y"].tolist(), [[[[1]]]])
            with self.assertRaisesRegex(Exception, "(?i)shape|slice", msg=extension):
                run({"x": np.ones([1, 1, 69999, 1], "float32")})

    def test_a_pool_is_empty_where_two_inputs_together_are_too_small(self):
        joined = ints("rows", 1, dtype="DT_INT32") + op("x", "ConcatV2", "a", "b", "rows", N=2)
        pool = op("y", "MaxPool", "x", ksize=[1, 3, 1, 1], strides=[1, 2, 1, 1], padding="VALID")
        model = self.graph(placeholder("a", [1, -1, 1, 1]), placeholder("b", [1, -1, 1, 1]), joined, pool)
        row = np.ones([1, 1, 1, 1], "float32")
        for extension, load in LOADERS.items():
            result = load(self.convert(model, f"y.{extension}"))({"a": row, "b": row})["y"]
            self.assertEqual(result.shape, (1, 0, 1, 1), extension)

    def test_a_pool_is_empty_where_a_longer_input_leaves_too_few_rows(self):
        bounds = op("length", "Shape", "n") + ints("zero", [0], dtype="DT_INT32") + ints("axis", 0, dtype="DT_INT32")
        bounds += op("begin", "ConcatV2", "zero", "length", "axis", N=2) + ints("ones", [1, 1], dtype="DT_INT32")
        rest = op("rest", "StridedSlice", "x", "begin", "ones", "ones", end_mask=3)
        pool = op("y", "MaxPool", "rest", ksize=[1, 3, 1, 1], strides=[1, 2, 1, 1], padding="VALID")
        model = self.graph(placeholder("x", [1, 6, 1, 1]), placeholder("n", [-1]), bounds, rest, pool)
        for extension, load in LOADERS.items():
            run = load(self.convert(model, f"y.{extension}"))
            for dropped, rows in ((1, 2), (4, 0)):
                result = run({"x": np.ones([1, 6, 1, 1], "float32"), "n": np.ones(dropped, "float32")})["y"]
                self.assertEqual(result.shape, (1, rows, 1, 1), extension)

    def test_a_seeded_dropout_that_floors_its_noise_converts(self):
        noise = ints("shape", [4]) + op("noise", "RandomUniform", "shape", dtype="DT_FLOAT", seed=1)
        mask = placeholder("keep", []) + op("sum", "AddV2", "keep", "noise") + op("mask", "Floor", "sum")
        model = self.graph(placeholder("x", [4]), noise, mask, op("y", "Mul", "x", "mask"))
        for extension, load in LOADERS.items():
            run = load(self.convert(model, f"y.{extension}"))
            self.assertEqual(
                run({"x": np.float32([1, 2, 3, 4]), "keep": np.array(1, "float32")})["y"].tolist(), [1, 2, 3, 4]
            )

    def test_tflite_starts_at_the_least_size_that_runs(self):
        conv = op("y", "Conv2D", "x", "w", strides=[1] * 4, padding="VALID")
        model = self.graph(placeholder("x", [-1, -1, -1, 2]), filled("w", [3, 5, 2, 4], 0.5), conv)
        interpreter = Interpreter(model_path=str(self.convert(model, "y.tflite")))
        interpreter.allocate_tensors()
        self.assertEqual(interpreter.get_input_details()[0]["shape"].tolist(), [1, 3, 5, 2])

    def test_openvino_pools_a_picture_whose_height_turns_out_to_be_0(self):
        rows = placeholder("rows", [-1], "DT_INT32") + op("kept", "Where", "rows") + ints("one", 1) + ints("all", [-1])
        rows += op("flat", "Reshape", "kept", "all") + op("cut", "GatherV2", "x", "flat", "one")
        pool = op("y", "MaxPool", "cut", ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="SAME")
        run = LOADERS["xml"](self.convert(self.graph(placeholder("x", [1, 2, 2, 1]), rows, pool), "y.xml"))
        x = np.arange(4, dtype="float32").reshape(1, 2, 2, 1)
        self.assertEqual(run({"x": x, "rows": np.int32([1, 0])})["y"].tolist(), [[[[1]]]])
        self.assertEqual(run({"x": x, "rows": np.int32([0, 0])})["y"].shape, (1, 0, 1, 1))

    def test_the_extremes_of_no_narrow_integers_are_the_ends_of_their_range(self):
        for dtype, kind in itertools.product(("int8", "int16", "uint8"), ("Max", "Min")):
            x = placeholder("x", [-1, -1], f"DT_{dtype.upper()}")
            model = self.graph(x, ints("axis", [1]), op("y", kind, "x", "axis"))
            end = np.iinfo(dtype).min if kind == "Max" else np.iinfo(dtype).max
            for extension, load in LOADERS.items():
                result = load(self.convert(model, f"y.{extension}"))({"x": np.zeros([2, 0], dtype)})["y"]
                self.assertEqual(result.tolist(), [end] * 2, (dtype, kind, extension))

    def test_unique_takes_a_denormal_for_0_as_tensorflow_does(self):
        model = self.graph(placeholder("x", [-1]), op("distinct", "Unique", "x"), op("y", "Identity", "distinct:1"))
        for extension, load in LOADERS.items():
            result = load(self.convert(model, f"y.{extension}"))({"x": np.float32([1e-40, 0, 1, 2e-40])})["y"]
            self.assertEqual(result.tolist(), [0, 0, 1, 0], extension)

    def test_a_step_beyond_32_bits_takes_one_element(self):
        bounds = ints("zero", [0]) + ints("step", [2**32 + 2])
        model = self.graph(
            placeholder("x", [-1]), bounds, op("y", "StridedSlice", "x", "zero", "zero", "step", end_mask=1)
        )
        for extension, load in LOADERS.items():
            self.assertEqual(
                load(self.convert(model, f"y.{extension}"))({"x": np.float32([7, 8, 9])})["y"].tolist(), [7]
            )

    def test_a_product_with_an_empty_constant_is_zeros(self):
        model = self.graph(placeholder("x", [-1, -1]), filled("w", [0, 3]), op("y", "MatMul", "x", "w"))
        for extension, load in LOADERS.items():
            result = load(self.convert(model, f"y.{extension}"))({"x": np.zeros([2, 0], "float32")})["y"]
            self.assertEqual(result.tolist(), [[0] * 3] * 2, extension)

    def test_onnx_gathers_whole_rows_of_strings(self):
        model = self.graph(placeholder("x", [2, 2], "DT_STRING"), ints("rows", [1, 0]), op("y", "Gather", "x", "rows"))
        result = LOADERS["onnx"](self.convert(model, "y.onnx"))({"x": np.array([["a", "b"], ["c", "d"]])})["y"]
        self.assertEqual(result.tolist(), [[b"c", b"d"], [b"a", b"b"]])


if __name__ == "__main__":
    unittest.main()
