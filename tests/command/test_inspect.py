"""What `inspect` says and draws."""

import json
import shlex
import shutil
import unittest
from xml.etree import ElementTree

import numpy as np
from support import DEMO, ROOT, CommandTest, constant, convolution, node, placeholder

SAVED_MODEL = ROOT / "tests/unit/api/data/accumulator"


class Inspect(CommandTest):
    def test_json(self):
        report = json.loads(self.output("inspect", "model.pbtxt", "--json", "--shape", "a=7,3"))
        self.assertEqual([(each["name"], each["shape"]) for each in report["inputs"]], [("a", [7, 3]), ("b", [-1, 3])])
        self.assertEqual(report["outputs"], [{"name": "out", "dtype": "float32", "shape": [7, 3]}])
        self.assertEqual(report["ops"], {"Placeholder": 2, "Relu": 1, "Sub": 1})

    def test_text(self):
        report = self.output("inspect", "model.pbtxt")
        self.assertIn("Inputs\n  a  float32[?,3]\n", report)
        self.assertIn("  2  Placeholder\n", report)

    def test_keras_idioms_simplify(self):
        single = ["keras_softmax", "keras_relu6", "unfused_flatten_unknown_batch", "unfused_batch_norm"]
        most = dict.fromkeys([*single, "unfused_batch_norm_no_gamma"], 1)
        most |= {"keras_deconv_same": 2, "keras_deconv_valid": 2, "atrous_conv2d_same": 2, "l2_normalize": 3}
        for name, limit in most.items():
            with self.subTest(name):
                model = ROOT / "tests/conformance/cases/layers" / name / "model.pb"
                ops = json.loads(self.output("inspect", model, "--simplified", "--json"))["ops"]
                self.assertIn(sum(ops.values()), range(1, limit + 1), ops)

    def test_parameters_and_flops(self):
        self.write("conv.pbtxt", placeholder("x", [-1, 5, -1, 2]) + convolution("c", "x", np.ones((3, 3, 2, 4))))
        report = json.loads(self.output("inspect", "conv.pbtxt", "--json"))
        self.assertEqual((report["format"], report["parameters"], report["flops"]), ("GraphDef", 72, None))
        report = json.loads(self.output("inspect", "conv.pbtxt", "--json", "--shape", "x=?,5,7,2"))
        self.assertEqual(report["flops"], 2 * 72 * 5 * 7)

    def test_signatures_and_version(self):
        report = json.loads(self.output("inspect", SAVED_MODEL, "--json"))
        self.assertEqual(report["format"], "SavedModel")
        self.assertRegex(report["tensorflow_version"], r"^2\.\d+")
        self.assertEqual(list(report["signatures"]["serving_default"]["inputs"]), ["times", "x"])

    def test_the_run_line_can_be_pasted(self):
        shutil.copy(DEMO, self.folder / "it's mine.pb")
        shutil.copy(DEMO.parent / "astronaut.png", self.folder / "picture.jpg")
        line = self.output("inspect", "it's mine.pb").splitlines()[-1]
        self.assertIn("float32[1,512,512,3]", self.output(*shlex.split(line)[1:]))

    def test_a_training_graph_gives_its_prediction_and_is_fed_behind_its_pipeline(self):
        graph = (
            node("iterator", "OneShotIterator")
            + """node { name: "batch" op: "IteratorGetNext" input: "iterator"
            attr { key: "output_types" value { list { type: [DT_FLOAT, DT_FLOAT] } } } }"""
        )
        graph += node("step", "VariableV2") + constant("axis", 0) + convolution("net", "batch", np.ones((1, 1, 1, 1)))
        graph += node("prediction", "Tanh", "net/Conv2D") + node("loss/copy", "Identity", "prediction")
        graph += node("loss/gap", "Sub", "loss/copy", "batch:1") + node("loss/value", "Mean", "loss/gap", "axis")
        graph += node("largest", "Max", "net/Conv2D", "axis") + node("log", "ScalarSummary", "axis", "largest")
        self.write("train.pbtxt", graph + node("update", "ApplyGradientDescent", "step", "axis", "loss/gap"))
        report = json.loads(self.output("inspect", "train.pbtxt", "--json"))
        self.assertEqual([each["name"] for each in report["inputs"] + report["outputs"]], ["batch", "prediction"])

    def test_a_model_that_cannot_run_is_still_described(self):
        self.write("odd.pbtxt", placeholder("a", [1, 3]) + node("first", "Odd", "a") + node("last", "Odd", "first"))
        report = json.loads(self.output("inspect", "odd.pbtxt", "--json"))
        self.assertEqual(report["unsupported"], {"Odd": 2})
        self.assertEqual(report["inputs"], [{"name": "a", "dtype": "float32", "shape": [1, 3]}])
        self.assertEqual(report["outputs"], [{"name": "last", "dtype": None, "shape": None}])
        self.assertRegex(self.output("inspect", "odd.pbtxt"), "Odd +unsupported")

    def test_a_faulty_model_fails(self):
        self.write("bad.pbtxt", placeholder("a", [2]) + placeholder("b", [3]) + node("sum", "Add", "a", "b"))
        done = self.thaw("inspect", "bad.pbtxt")
        self.assertEqual(done.returncode, 1)
        self.assertIn("bad.pbtxt: node 'sum'", done.stderr)
        self.assert_refused(["inspect", "model.pbtxt", "--output", "nowhere"], "nowhere")


class Drawing(CommandTest):
    def dot(self, *words):
        self.output("inspect", *words, "--graph", "graph.dot")
        return (self.folder / "graph.dot").read_text()

    def test_layers_are_shown_with_shapes_and_clutter_is_grouped(self):
        graph = placeholder("x", [1, 4, 4, 2]) + convolution("net/one", "x", np.ones((1, 1, 2, 3)))
        graph += convolution("net/two", "net/one/Conv2D", np.ones((1, 1, 3, 5))) + node(
            "post/0", "Neg", "net/two/Conv2D"
        )
        graph += "".join(node(f"post/{i + 1}", "Tanh", f"post/{i}") for i in range(99))
        self.write("net.pbtxt", graph)
        for options in ([], ["--simplified"]):
            dot = self.dot("net.pbtxt", *options)
            for part in ('label="net"', "one/Conv2D", "[1,4,4,3]", r"post\n100 nodes"):
                self.assertIn(part, dot)
            self.assertNotIn("kernel", dot)

    def test_calls_are_inlined(self):
        self.assertNotIn('PartitionedCall"', self.dot(SAVED_MODEL))

    @unittest.skipUnless(shutil.which("dot"), "needs Graphviz")
    def test_names_stay_text(self):
        self.write("odd.pbtxt", placeholder("a", [1]) + node(r"\"]<b>&lt;\\N\377", "Relu", "a"))
        self.output("inspect", "odd.pbtxt", "--graph", "graph.svg")
        self.assertIn('"]<b>&lt;\\N\\xff', ElementTree.parse(self.folder / "graph.svg").getroot().itertext())

    def test_without_graphviz_a_dot_file_is_written(self):
        done = self.thaw("inspect", "model.pbtxt", "--graph", "graph.svg", env={"PATH": str(self.folder)})
        self.assertEqual(done.returncode, 0)
        self.assertIn("Graphviz is not installed", done.stderr)
        self.assertEqual([file.name for file in self.folder.glob("*graph*")], ["graph.svg.dot"])
