"""The names and arguments of thaw and thaw.compat, by position and by keyword."""

import dataclasses
import subprocess
import sys
import unittest
from collections import namedtuple
from pathlib import Path

import numpy as np
import thaw
from support import LIMITS, MODELS, OVERVIEW, PICTURE, VERDICT, A, B, ReleaseTest

DIFFERENCE, DOUBLER, SAVED = "models/difference.pbtxt", "models/doubler.pb", "models/saved_model"
COUNTER = dict(path="models/counter.pb", checkpoint="models/counter.ckpt", outputs="total")
PRODUCT = thaw.CustomOp(lambda attributes, inputs: inputs[0] * inputs[1])
NO_OPTIONS = dict.fromkeys(
    ["config", "checkpoint", "signature", "tags", "inputs", "outputs", "shapes", "custom_ops", "limits"]
)
# Between them they use each option of `load`, which other functions hand on.
LOADS = [
    dict(path=DOUBLER, config="models/config.pbtxt", shapes={"picture": [1, 2, 4, 3]}, limits=LIMITS),
    dict(path=SAVED, signature="shifted", tags="serve", inputs="value", outputs="result"),
    dict(path="models/custom.pbtxt", custom_ops={"Mine": PRODUCT}),
    COUNTER,
]


class Package(ReleaseTest):
    def test_names(self):
        names = {}
        exec("from thaw import *", names)
        released = "CustomOp Error KnownInput Model Session TensorInfo compat convert inspect load verify"
        self.assertLessEqual(set(released.split()), names.keys())
        exec("from thaw.compat import *", names)
        self.assertIs(names["Session"], thaw.compat.Session)
        self.assertRegex(thaw.__version__, r"^\d+\.\d+\.\d+")
        self.assertTrue((Path(thaw.__file__).parent / "py.typed").exists())

    def test_the_command_comes_with_it(self):
        for command in ([sys.executable, "-m", "thaw"], [Path(sys.executable).with_name("thaw")]):
            self.assertEqual(subprocess.check_output([*command, "--version"], text=True).split()[1], thaw.__version__)

    def test_errors(self):
        self.assertTrue(issubclass(thaw.Error, RuntimeError))
        self.assertEqual(str(thaw.Error("cause")), "cause")
        self.assertRaises(thaw.Error, thaw.load, "absent.pb")
        self.assertRaises(thaw.Error, thaw.load, DIFFERENCE, limits={"nodes": 1})
        model = thaw.load(DIFFERENCE)
        self.assertRaises(thaw.Error, model, A)
        self.assertRaises(TypeError, model, A, B, B)
        self.assertRaises(TypeError, model, A, a=A)
        self.assertRaises(thaw.Error, model.session, "abacus")
        self.assertRaises(ValueError, model.session, precision="abacus")

    def test_records(self):
        dtype = np.dtype("f4")
        for kind, fields in (
            (thaw.TensorInfo, dict(name="x", dtype=dtype, shape=(1, None))),
            (thaw.KnownInput, dict(dtype=dtype, shape=(2,), value=None)),
            (thaw.CustomOp, dict(kernel=min, shapes=max, dtypes=sum)),
        ):
            placed, named = kind(*fields.values()), kind(**fields)
            self.assertEqual({placed}, {named})
            self.assert_has(dataclasses.asdict(placed), **fields)
            self.assertEqual(kind.__match_args__[:3], tuple(fields))
        self.assertEqual((PRODUCT.shapes, PRODUCT.dtypes), (None, None))


class Load(ReleaseTest):
    def test_paths_and_contents(self):
        graph, config = MODELS / "doubler.pb", MODELS / "config.pbtxt"
        for path in (graph, str(graph), *(kind(graph.read_bytes()) for kind in (bytes, bytearray, memoryview))):
            self.assertIsInstance(thaw.load(path), thaw.Model)
            self.assert_array(thaw.load(path, config)(PICTURE), -2 * PICTURE)
        self.assert_array(thaw.load(graph.read_bytes(), config=config.read_bytes())(PICTURE), -2 * PICTURE)

    def test_by_position(self):
        self.assertEqual(thaw.load("models/counter.pb", None, MODELS / "counter.ckpt", None, None, "x", "total")(1), 11)
        self.assertEqual(thaw.load(SAVED, None, None, "shifted")([2]), 5)
        self.assertEqual(thaw.load(SAVED, None, None, None, ["other", "small"])([2]), 1)
        self.assert_array(thaw.load(DIFFERENCE, None, None, None, None, ["gap"], ("out",))(-A), 0 * A)

    def test_by_keyword(self):
        results = [-2 * PICTURE, [5], [3, 6], 11]
        for options, feed, result in zip(LOADS, [PICTURE, [2], [1, 2], 1], results, strict=True):
            self.assert_array(thaw.load(**options)(feed), result)
        self.assertEqual(thaw.load(path=SAVED, **NO_OPTIONS)([2]), 6)

    def test_inputs_and_outputs(self):
        dtype = np.dtype("f4")
        model = thaw.load("models/identity.pbtxt", shapes={"x": (2, None, -1)})
        self.assertEqual(model.inputs, [thaw.TensorInfo("x", dtype, (2, None, None))])
        self.assertEqual(model.outputs, [thaw.TensorInfo("y", dtype, (2, None, None))])
        self.assertIsNone(thaw.load("models/identity.pbtxt").inputs[0].shape)


class Run(ReleaseTest):
    def test_a_call(self):
        model = thaw.load(DIFFERENCE)
        for result in (model(A, B), model(A, b=B), model(b=B.tolist(), a=A.astype("f8"))):
            self.assertIsInstance(result, np.ndarray)
            self.assertEqual((result.dtype, result.tolist()), (np.float32, [[3, 0, 2]]))
        several = thaw.load(DIFFERENCE, outputs=["out", "gap"])(A, B)
        self.assertIsInstance(several, tuple)
        self.assert_array(several, [[[3, 0, 2]], A - B])

    def test_other_dtypes(self):
        feeds = dict(words=["hi", "é"], flags=[True], counts=[2**60 + 1], waves=np.complex64([1 + 2j]))
        results = thaw.load("models/kinds.pbtxt").session().run(feeds)
        self.assertEqual([results[f"{name}_out"].dtype for name in feeds], [object, bool, np.int64, np.complex64])
        self.assertEqual(results["words_out"].tolist(), [b"hi", "é".encode()])

    def test_sessions(self):
        model = thaw.load(DIFFERENCE, outputs="out:0")
        for session in (
            model.session(),
            model.session("reference", "f32", 1),
            model.session(device="cpu", precision="f32", threads=None, winograd=False),
        ):
            self.assertIsInstance(session, thaw.Session)
            feeds = {"a": A, "b:0": B}
            for results in (session.run(feeds), session.run(inputs=feeds, timeout=None)):
                self.assertIsInstance(results, dict)
                self.assert_array(results["out:0"], [[3, 0, 2]])

    def test_timeout(self):
        session = thaw.load("models/loop.pbtxt", limits={"loop_steps": 2**62}).session()
        self.assertRaises(thaw.Error, session.run, {"x": 1}, timeout=0.01)
        self.assertEqual(session.run({"x": -1}, timeout=100), {"y": -1})

    def test_variables(self):
        model = thaw.load(**COUNTER)
        self.assertEqual([model(1), model(1)], [11, 12])
        session = model.session()
        self.assertEqual([session.run({"x": 2})["total"] for _ in range(2)], [12, 14])
        self.assertIsNone(session.reset())
        self.assertEqual(session.run({"x": 2}), {"total": 12})

    def test_what_a_custom_op_is_given(self):
        def dtypes(attributes, inputs):
            self.assertEqual(inputs, [np.dtype("f4")] * 2)
            return [inputs[0], "int32"]

        def shapes(attributes, inputs):
            self.assertIsInstance(inputs[0], thaw.KnownInput)
            self.assertEqual((inputs[0].dtype, inputs[0].shape), (np.float32, (2,)))
            self.assertEqual(inputs[1].value, 3)
            return [inputs[0].shape, []]

        def kernel(attributes, inputs):
            self.assert_has(attributes, flag=True, times=2, gain=0.5, word=b"hi", kind=np.dtype("i4"), sizes=[-1, 4])
            self.assert_has(attributes, steps=[1, 2], gains=[0.25], words=[b"a", b"b"], kinds=[np.dtype(bool)], none=[])
            return [inputs[0] + inputs[1], attributes["table"]]

        op = thaw.CustomOp(kernel, shapes, dtypes)
        total, table = thaw.load("models/custom.pbtxt", outputs=["y", "y:1"], custom_ops={"Mine": op})([1, 2])
        self.assertEqual((total.tolist(), table), ([4, 5], 7))


class Tools(ReleaseTest):
    def test_convert(self):
        model = thaw.load(DOUBLER, shapes={"picture": [1, 4, 5, 3]})
        for file in ("plain.onnx", "plain.tflite", Path("plain.xml")):
            self.assertIsNone(thaw.convert(model, file))
            self.assertTrue(Path(file).read_bytes())
        thaw.convert(model=model, target="other.xml", channels_first=True, weights="f16")
        self.assertIn("1,4,5,3", Path("plain.xml").read_text())
        self.assertIn("1,3,4,5", Path("other.xml").read_text())
        self.assertLess(Path("other.bin").stat().st_size, 0.75 * Path("plain.bin").stat().st_size)
        thaw.convert(model, "other.xml", channels_first=False, weights="f32")
        self.assertEqual(Path("other.bin").read_bytes(), Path("plain.bin").read_bytes())

    def test_inspect(self):
        self.assert_has(thaw.inspect(MODELS / "identity.pbtxt"), ops=dict(Placeholder=1, Identity=1))
        self.assertNotIn("Identity", thaw.inspect("models/identity.pbtxt", simplified=True, **NO_OPTIONS)["ops"])
        for options in LOADS:
            report = thaw.inspect(**options)
            self.assert_types(report, OVERVIEW)
            self.assertIsNone(report["refusal"])

    def test_verify(self):
        feeds, dump = dict(a=A, b=B), dict(gap=np.float32([[4, -1, 2]]))
        self.assert_has(thaw.verify(DIFFERENCE, feeds, dump), agrees=False, node="gap", error=0.25, tolerance=1e-4)
        session = dict(device="reference", precision="f32", threads=1)
        report = thaw.verify(path=DIFFERENCE, feeds=feeds, expected=dump, tolerance=0.5, **session, **NO_OPTIONS)
        self.assert_has(report, agrees=True, node=None, tolerance=0.5)
        for options in LOADS:
            report = thaw.verify(**options, feeds=None, expected=None, tolerance=None, threads=None)
            self.assert_types(report, VERDICT)
            self.assertTrue(report["agrees"])


class EightBits(ReleaseTest):
    def test_calibrate_load_run_and_convert(self):
        path, feeds = "models/separable.pbtxt", {"picture": PICTURE}
        ranges = thaw.calibrate(model=thaw.load(path), samples=[feeds], keep="last", max_error=1, threads=1)
        self.assertIsInstance(ranges, thaw.Ranges)
        self.assertEqual(ranges.report["float32"], ["last"])
        ranges.save(path="ranges.json")
        for given in (ranges, "ranges.json", Path(__file__).with_name("ranges") / "1.json"):
            model = thaw.load(path, ranges=given)
            self.assertEqual(model.session(precision="int8").run(feeds)["last"].shape, (1, 2, 4, 2))
            self.assertTrue(thaw.verify(path, feeds, precision="int8", ranges=given)["layers"])
        thaw.convert(model, "small.tflite", precision="int8", int8_io=True)
        thaw.convert(model, "small.onnx", state=True)


class Compat(ReleaseTest):
    def test_fetches_keep_their_nesting(self):
        pair = namedtuple("Pair", "first second")
        with thaw.compat.Session(DIFFERENCE) as session:
            out = session.graph.get_tensor_by_name("out:0")
            feeds = {session.graph.get_tensor_by_name(name="a:0"): A, "b:0": [[2, 2, 2]]}
            self.assert_array(session.run(out, feeds), [[3, 0, 2]])
            results = session.run(fetches={"list": [out, ("gap",)], "pair": pair(out, "gap:0")}, feed_dict=feeds)
        self.assertEqual((type(results["list"]), type(results["list"][1])), (list, tuple))
        self.assert_array(results["list"][1][0], A - B)
        self.assert_array(results["pair"].second, A - B)

    def test_options_and_closing(self):
        runs = [("negated", {"picture": PICTURE}), ("result", {"value": [2]}), ("y", {"x": [1, 2]}), ("count:0",)]
        for options, run, result in zip(LOADS, runs, [-2 * PICTURE, [5], [3, 6], 10], strict=True):
            session = thaw.compat.Session(**options)
            self.assert_array(session.run(*run), result)
            self.assertIsNone(session.close())

    def test_a_scalar_from_a_graph_in_memory(self):
        session = thaw.compat.Session((MODELS / "identity.pbtxt").read_bytes(), **NO_OPTIONS)
        self.assertIsInstance(session.run("y:0", {"x:0": 1}), np.float32)


if __name__ == "__main__":
    unittest.main()
