"""Loading, running and converting, and the arrays that go in and out."""

import gc
import os
import pickle
import sys
import tempfile
import tracemalloc
import unittest
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import thaw
from graphs import ARITHMETIC, CASES, COUNTER, ENDLESS, TESTS, UPSCALER, constant, identity, node, placeholder, shape_of
from numpy.testing import assert_array_equal

sys.path.insert(0, str(TESTS / "conformance"))
import casekit  # noqa: E402

PICTURE = 255 * np.random.default_rng(0).random((1, 6, 5, 3), np.float32)


class Arrays(unittest.TestCase):
    def test_every_dtype_comes_back_as_it_went_in(self):
        names = dict(FLOAT="f4", DOUBLE="f8", HALF="f2", BFLOAT16=ml_dtypes.bfloat16, BOOL="?", COMPLEX64="c8")
        names |= {f"{sign}INT{8 * n}": f"{sign.lower() or 'i'}{n}" for sign in ("", "U") for n in (1, 2, 4, 8)}
        for name, dtype in (names | dict(COMPLEX128="c16")).items():
            model = thaw.load(identity(name))
            self.assertEqual(model.inputs, [thaw.TensorInfo("x", np.dtype(dtype), None)])
            for shape in ((), (2, 3), (0, 2)):
                x = (np.arange(np.prod(shape)) + 1).astype(dtype).reshape(shape)
                assert_array_equal(model(x), x, strict=True, err_msg=name)

    def test_any_layout_is_taken(self):
        model = thaw.load(identity("FLOAT"))
        x = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
        unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1)
        for given in (x.T, x[::-1, :, ::2], np.broadcast_to(x, (2, 2, 3, 4)), x.astype(">f4"), unaligned):
            assert_array_equal(model(given), given)
        for given in (x.tolist(), 2.5, 3, np.float32(1), x.astype(np.float64)):
            assert_array_equal(model(given), np.asarray(given, np.float32), strict=True)

    def test_strings_keep_every_byte(self):
        model = thaw.load(identity("STRING"))
        self.assertEqual(model(b"a\0\xff\0").item(), b"a\0\xff\0")
        self.assertEqual(model([["é", b"b\0"]]).tolist(), [["é".encode(), b"b\0"]])
        self.assertEqual(model(np.array(["a", "bc"])).tolist(), [b"a", b"bc"])
        self.assertEqual(model(np.empty((0, 2), object)).shape, (0, 2))

    def test_what_is_no_tensor_is_refused(self):
        model = thaw.load(identity("INT32"))
        for given, cause in ((None, "NoneType"), (np.datetime64(1, "s"), "datetime64"), (0.5, "int32"), ("a", "int32")):
            self.assertRaisesRegex(thaw.Error, cause, model, given)

    def test_numpy_copies_neither_feeds_nor_results(self):
        model, x = thaw.load(identity("FLOAT")), np.ones(1_000_000, np.float32)
        x.flags.writeable = False
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        model(x)
        self.assertLess(tracemalloc.get_traced_memory()[1], x.nbytes / 10)

    def test_results_are_the_callers_own(self):
        model, x = thaw.load(identity("FLOAT")), np.ones(3, np.float32)
        references = sys.getrefcount(x)
        first = model(x)
        first += 1
        model(x * 5)
        del model
        gc.collect()
        self.assertEqual((x.tolist(), first.tolist()), ([1] * 3, [2] * 3))
        self.assertEqual(sys.getrefcount(x), references)


class Models(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_each_kind_of_file_gives_tensorflows_results(self):
        for name in ("layers/batch_norm_text", "ops/tf1_checkpoint", "ops/saved_model_tables", "ops/decode_png"):
            folder = CASES / name
            case = casekit.read_case(folder)
            feeds, expected = (casekit.read_tensors(folder / case["runs"][0][key]) for key in ("inputs", "expected"))
            files = {key: folder / case[key] for key in ("config", "checkpoint") if key in case}
            names = dict(signature=case.get("signature"), inputs=list(feeds), outputs=case["outputs"])
            model = pickle.loads(pickle.dumps(thaw.load(folder / case["model"], **files, **names)))
            self.assertIsNone(casekit.judge(case, expected, model.session().run(feeds)), name)

    def test_a_model_and_its_config_load_from_bytes(self):
        model, config = (CASES / "layers/batch_norm_text" / name for name in ("model.pb", "graph.pbtxt"))
        feeds = casekit.read_tensors(model.parent / "in0.npz")
        expected = thaw.load(model, config)(**feeds)
        assert_array_equal(thaw.load(memoryview(model.read_bytes()), config.read_bytes())(**feeds), expected)
        assert_array_equal(thaw.load(model.read_bytes(), config)(**feeds), expected)

    def test_a_call_takes_inputs_in_order_or_by_name(self):
        model = thaw.load(ARITHMETIC, outputs=["sum:0", "product"])
        self.assertEqual(model(1, 2), (3, 6))
        self.assertEqual(model(1, b=2), (3, 6))
        self.assertEqual(model.session(threads=1).run({"a:0": 1, "b": 2}), {"sum:0": 3, "product": 6})
        self.assertRaisesRegex(TypeError, "3 arrays", model, 1, 2, 3)
        self.assertRaisesRegex(TypeError, "twice", model, 1, a=2)
        self.assertRaisesRegex(thaw.Error, "'b'.* is not fed", model, 1)
        self.assertRaisesRegex(TypeError, "names", model.session().run, {0: 1})

    def test_shapes_are_fixed_and_listed(self):
        model = thaw.load(UPSCALER, shapes={"picture": (1, None, 4, 3)})
        self.assertEqual(model.outputs, [thaw.TensorInfo("upscaled", np.dtype("f4"), (1, None, 8, 3))])

    def test_errors_name_the_cause(self):
        self.assertRaisesRegex(thaw.Error, "absent.pb", thaw.load, self.folder / "absent.pb")
        self.assertRaisesRegex(thaw.Error, "absent", thaw.load, self.folder / os.fsdecode(b"absent\xff"))
        self.assertRaisesRegex(thaw.Error, "channels-first", thaw.load(UPSCALER), PICTURE.transpose(0, 3, 1, 2))
        self.assertRaisesRegex(thaw.Error, "abacus", thaw.load(UPSCALER).session, "abacus")
        self.assertRaisesRegex(ValueError, "f8", thaw.load(UPSCALER).session, precision="f8")
        self.assertEqual(pickle.loads(pickle.dumps(thaw.Error("cause"))).args, ("cause",))

    def test_each_session_has_its_own_variables(self):
        model = thaw.load(**COUNTER)
        first, second = model.session(), model.session()
        totals = [session.run({"x": 2})["total"] for session in (first, first, second)]
        first.reset()
        self.assertEqual([*totals, first.run({"x": 2})["total"]], [2, 4, 2, 2])

    def test_a_pickled_model_is_found_from_another_folder(self):
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(UPSCALER.parent)
        model = thaw.load(UPSCALER.name)
        os.chdir(self.folder)
        assert_array_equal(pickle.loads(pickle.dumps(model))(PICTURE), model(PICTURE))

    def test_a_model_that_the_first_release_pickled_is_read(self):
        self.assertEqual(pickle.loads((TESTS / "python" / "arithmetic.pickle").read_bytes())(1, 2), 6)

    def test_names_that_are_not_text_go_out_and_come_back(self):
        model = thaw.load(placeholder(r"x\377") + node(r"y\001z", "Neg", r"x\377"))
        self.assertEqual(model.inputs[0].name.encode(errors="surrogateescape"), b"x\xff")
        self.assertEqual(model.session().run({model.inputs[0].name: 2}), {"y\1z": -2})

    def test_limits_are_set_by_name_and_pickled(self):
        model = pickle.loads(pickle.dumps(thaw.load(ENDLESS, limits={"loop_steps": 10})))
        self.assertRaisesRegex(thaw.Error, "loop_steps", model, 1)
        self.assertEqual(model(0), 0)
        self.assertRaisesRegex(thaw.Error, "nodes", thaw.load, UPSCALER, limits={"nodes": 2})
        self.assertIn("nodes", thaw.inspect(UPSCALER, limits={"nodes": 2})["refusal"])
        self.assertRaisesRegex(thaw.Error, "nodes", thaw.verify, UPSCALER, {"picture": PICTURE}, limits={"nodes": 2})
        self.assertRaisesRegex(thaw.Error, "loop_steps", thaw.load, UPSCALER, limits={"patience": 1})

    def test_a_timeout_stops_a_run_and_leaves_the_session_usable(self):
        session = thaw.load(ENDLESS, limits={"loop_steps": 2**62}).session()
        self.assertRaisesRegex(thaw.Error, "deadline", session.run, {"x": 1}, timeout=0.01)
        self.assertEqual(session.run({"x": 0}, timeout=float("inf")), {"y": 0})
        self.assertRaises(ValueError, session.run, {"x": 0}, timeout=-1)

    def test_convert_writes_a_file(self):
        thaw.convert(thaw.load(UPSCALER), self.folder / "m.onnx", channels_first=True, weights="f16")
        graph = onnx.load(self.folder / "m.onnx").graph
        self.assertEqual(graph.input[0].type.tensor_type.shape.dim[1].dim_value, 3)
        self.assertIn(onnx.TensorProto.FLOAT16, [tensor.data_type for tensor in graph.initializer])
        self.assertRaisesRegex(thaw.Error, "tflite", thaw.convert, thaw.load(UPSCALER), self.folder / "m.engine")

    def test_inspect_describes_a_model_whether_or_not_it_runs(self):
        overview = thaw.inspect(UPSCALER, simplified=True)
        self.assertEqual((overview["inputs"][0]["name"], overview["ops"]["Conv"]), ("picture", 2))
        (self.folder / "odd.pbtxt").write_bytes(placeholder("x") + node("y", "Odd", "x"))
        self.assertEqual(thaw.inspect(self.folder / "odd.pbtxt")["unsupported"], {"Odd": 1})
        self.assertRaisesRegex(TypeError, "path", thaw.inspect, ARITHMETIC)

    def test_verify_names_the_first_node_that_differs(self):
        self.assertTrue(thaw.verify(UPSCALER, {"picture": PICTURE})["agrees"])
        (self.folder / "m.pbtxt").write_bytes(ARITHMETIC)
        dump = {name: np.float32(value) for name, value in {"a:0": 1, "b:0": 2, "sum:0": 4, "product:0": 8}.items()}
        self.assertRegex(thaw.verify(self.folder / "m.pbtxt", expected=dump)["node"], "^sum")
        self.assertTrue(thaw.verify(self.folder / "m.pbtxt", expected=dump, tolerance=0.5)["agrees"])


class CustomOps(unittest.TestCase):
    GRAPH = placeholder("x") + node("y", "Mine", "x", factor="f: 1.5", sizes="list { i: 1 i: 2 }", mode="s: 'a'")

    def load(self, *functions, **options):
        return thaw.load(self.GRAPH, custom_ops={"Mine": thaw.CustomOp(*functions)}, **options)

    def test_a_kernel_sees_attributes_and_may_keep_its_inputs(self):
        seen = []

        def kernel(attributes, inputs):
            seen.append((attributes, inputs[0]))
            return inputs[0] * attributes["factor"]

        model = self.load(kernel)
        self.assertEqual([model([2, 4]).tolist(), model([6, 8]).tolist()], [[3, 6], [9, 12]])
        self.assertEqual(seen[0][0], dict(factor=1.5, sizes=[1, 2], mode=b"a"))
        self.assertEqual(seen[0][1].tolist(), [2, 4])

    def test_several_outputs_have_their_own_shapes_and_dtypes(self):
        model = self.load(
            lambda _, inputs: [inputs[0][:1], np.int64(inputs[0].size)],
            lambda _, inputs: [(1, *inputs[0].shape[1:]), ()],
            lambda _, dtypes: [dtypes[0], np.int64],
            outputs=["y:0", "y:1"],
        )
        first, size = model(np.ones((3, 2)))
        self.assertEqual((first.tolist(), size, size.dtype), ([[1, 1]], 6, np.int64))

    def test_an_exception_reaches_the_caller_and_leaves_the_model_usable(self):
        model = self.load(lambda _, inputs: inputs[0] + 1 // int(inputs[0]))
        self.assertRaises(ZeroDivisionError, model, 0)
        self.assertEqual(model(1), 2)

    def test_a_result_that_does_not_fit_is_refused(self):
        self.assertRaisesRegex(thaw.Error, r"float32\[1\], but", self.load(lambda _, inputs: inputs[0][:1]), [1, 2])
        self.assertRaisesRegex(thaw.Error, "2 arrays for 1", self.load(lambda _, inputs: inputs * 2), [1, 2])

    def test_a_kernel_may_run_another_model(self):
        inner = thaw.load(ARITHMETIC)
        self.assertEqual(self.load(lambda _, inputs: inner(inputs[0], 2))(1), 6)


class Signatures(unittest.TestCase):
    ONES = np.ones((1, 48), np.float32)

    def setUp(self):
        self.model = thaw.load(TESTS / "unit/api/data/encoder")

    def test_they_are_a_mapping(self):
        self.assertEqual(list(self.model.signatures), ["embed", "raise", "serving_default"])
        self.assertIs(self.model.signatures["embed"], self.model.signatures["embed"])
        self.assertRaises(KeyError, self.model.signatures.__getitem__, "absent")
        self.assertEqual(dict(thaw.load(ARITHMETIC).signatures), {})

    def test_a_call_gives_a_dict(self):
        for results in (
            self.model.signatures["serving_default"](x=self.ONES),
            self.model.signatures["embed"](self.ONES),
        ):
            assert_array_equal(results["y"], 2 * self.ONES)

    def test_they_see_each_others_writes(self):
        model = thaw.load(TESTS / "unit/api/data/encoder", signature="raise")
        embed = model.signatures["embed"]
        self.assertEqual(embed(self.ONES)["count"], 0)
        self.assertEqual(model(3.0), 3)
        self.assertEqual(model.signatures["raise"](by=1.0), {"count": 4})
        self.assertEqual(embed(self.ONES)["count"], 4)
        self.assertEqual(embed.session().run({"x": self.ONES})["count"], 0)
        model.session(shared_variables=True).reset()
        self.assertEqual(embed(self.ONES)["count"], 0)

    def test_one_is_pickled(self):
        self.assertEqual(pickle.loads(pickle.dumps(self.model.signatures["raise"]))(2.0), {"count": 2})

    def test_a_custom_op_names_its_outputs_for_the_function_of_a_plain_graph(self):
        graph = (
            placeholder("x")
            + node("y", "f", "x")
            + b"""library { function {
            signature { name: 'f' input_arg { name: 'x' type: DT_FLOAT } output_arg { name: 'y' type: DT_FLOAT } }
            node_def { name: 'both' op: 'Both' input: 'x' }
            ret { key: 'y' value: 'both:negated:0' } } }"""
        )
        functions = (lambda _, x: [x[0], -x[0]], lambda _, x: [x[0].shape] * 2, lambda _, x: x * 2)
        both = thaw.CustomOp(*functions, output_names=["same", "negated"])
        self.assertEqual(thaw.load(graph, custom_ops={"Both": both})(3.0), -3)
        self.assertRaisesRegex(
            thaw.Error, "output_names", thaw.load, graph, custom_ops={"Both": thaw.CustomOp(*functions)}
        )


class Compat(unittest.TestCase):
    def test_fetches_keep_their_nesting(self):
        with thaw.compat.Session(ARITHMETIC) as session:
            total = session.graph.get_tensor_by_name("sum:0")
            results = session.run({"all": [total, ("product:0", total)], "none": []}, {"a:0": 1, "b:0": 2})
            self.assertEqual(results, {"all": [3, (6, 3)], "none": []})
            self.assertIsInstance(results["all"][0], np.float32)

    def test_each_run_may_cut_elsewhere(self):
        session = thaw.compat.Session(ARITHMETIC)
        self.assertEqual(session.run("product:0", {"sum:0": 5, "b:0": 2}), 10)
        self.assertEqual(session.run("product:0", feed_dict={"a:0": 5, "b:0": 2}), 14)
        self.assertEqual(session.run("a:0", {"a:0": 5, "b:0": 2}), 5)

    def test_feeds_are_cast_as_tensorflow_casts_them(self):
        self.assertEqual(thaw.compat.Session(identity("UINT8")).run("y:0", {"x:0": 2.75}), 2)
        self.assertEqual(thaw.compat.Session(identity("STRING")).run("y:0", {"x:0": b"a\0"}), b"a\0")

    def test_every_cut_sees_the_written_variables(self):
        session = thaw.compat.Session(**COUNTER)
        start = session.run("beta1_power:0")
        self.assertEqual([session.run("total:0", {"x:0": 2}) for _ in range(2)], [2, 4])
        self.assertAlmostEqual(session.run("beta1_power:0"), start + 4, 5)
        session.close()
        self.assertEqual(session.run("beta1_power:0"), start)

    def test_operations_are_run_for_what_they_do(self):
        variable = node("v", "VariableV2", dtype="type: DT_FLOAT", shape=shape_of([]))
        steps = (
            node("start", "Assign", "v", "five") + node("init", "NoOp", "^start") + node("up", "AssignAdd", "v", "x")
        )
        session = thaw.compat.Session(placeholder("x") + constant("five", 5) + variable + steps)
        self.assertRaisesRegex(thaw.Error, "'v'", session.run, "v:0")
        self.assertIsNone(session.run("init"))
        up = session.graph.get_operation_by_name("up")
        self.assertEqual(session.run([up, "five:0"], {"x:0": 2}), [None, 5])
        self.assertEqual(session.run("v:0"), 7)
        session.run("init")
        self.assertEqual(session.run("v:0"), 5)

    def test_an_unknown_option_is_refused(self):
        self.assertRaisesRegex(TypeError, "'graph'", thaw.compat.Session, ARITHMETIC, graph=None)


if __name__ == "__main__":
    unittest.main()
