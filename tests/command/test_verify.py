"""Finding the first node that differs."""

import json

import numpy as np
from support import CommandTest, constant, convolution, node, placeholder

LAYERS = ["zeta", "beta", "omega", "alpha"]


class Verify(CommandTest):
    """The model is four pointwise layers, which NumPy computes for the dump."""

    def setUp(self):
        super().setUp()
        random = np.random.default_rng(0)
        self.weights = {name: random.normal(size=(1, 1, 4, 4)).astype("f4") for name in LAYERS}
        x = random.normal(size=(1, 3, 3, 4)).astype("f4")
        self.dump = {"x:0": x}
        for name, weights in self.weights.items():
            self.dump[f"{name}/kernel:0"] = weights.copy()
            self.dump[f"{name}/Conv2D:0"] = x @ weights[0, 0]
            self.dump[f"{name}/Tanh:0"] = x = np.tanh(x @ weights[0, 0])

    def verdict(self, *words, agrees):
        graph, source = placeholder("x", [-1, 3, 3, 4]), "x"
        for name, weights in self.weights.items():
            graph += convolution(name, source, weights) + node(source := f"{name}/Tanh", "Tanh", f"{name}/Conv2D")
        self.write("net.pbtxt", graph)
        np.savez(self.folder / "dump.npz", **self.dump)
        done = self.thaw("verify", "net.pbtxt", "--json", *words)
        self.assertEqual((done.returncode, done.stderr), (0 if agrees else 1, ""))
        report = json.loads(done.stdout)
        self.assertEqual(report["agrees"], agrees)
        return report

    def test_a_right_model_agrees(self):
        self.assertEqual(self.verdict("--expected", "dump.npz", agrees=True)["compared"], len(self.dump))
        self.assertEqual(self.verdict(agrees=True)["compared"], 1)
        self.assertIn("agrees with the unsimplified graph", self.output("verify", "net.pbtxt"))

    def test_a_changed_weight_is_traced_to_its_layer(self):
        self.weights["beta"][0, 0, 1, 2] += 0.05
        report = self.verdict("--expected", "dump.npz", agrees=False)
        self.assertEqual((report["node"], report["constants"]), ("beta/Conv2D:0", ["beta/kernel:0"]))
        self.assertRegex(report["detail"], r"at \[0,\d,\d,2\]")
        self.assertIn("'beta/Conv2D:0' is the first", self.thaw("verify", "net.pbtxt", "--expected", "dump.npz").stdout)
        self.verdict("--expected", "dump.npz", "--tolerance", "0.5", agrees=True)

    def test_feeds_come_from_the_dump_or_from_inputs(self):
        np.savez(self.folder / "in.npz", x=self.dump.pop("x:0"))
        self.verdict("--expected", "dump.npz", "--inputs", "in.npz", agrees=True)
        self.assert_refused(["verify", "net.pbtxt", "--expected", "dump.npz"], "'x' is neither fed nor in the dump")

    def test_rounding_in_an_inner_tensor_near_zero_is_no_difference(self):
        x = np.float32([0.3, 0.7])
        graph = placeholder("x", [2]) + constant("c", x) + node("zero", "Sub", "x", "c") + node("y", "Add", "zero", "x")
        self.write("cancel.pbtxt", graph)
        np.savez(self.folder / "dump.npz", x=x, zero=np.float32([6e-8, 0]), y=x)
        self.assertIn("3 tensors agree", self.output("verify", "cancel.pbtxt", "--expected", "dump.npz"))

    def test_a_wrong_shape_differs(self):
        self.dump["omega/Tanh:0"] = self.dump["omega/Tanh:0"][0]
        report = self.verdict("--expected", "dump.npz", agrees=False)
        self.assertEqual((report["node"], report["error"]), ("omega/Tanh:0", None))

    def test_a_difference_between_the_backends_is_tracked_down(self):
        # Winograd convolution spreads an infinity further than the reference kernel does.
        weights = np.random.default_rng(0).uniform(0.5, 1.5, (3, 3, 32, 32))
        graph = placeholder("x", [1, 32, 32, 32]) + node("a", "Abs", "x") + node("b", "Sqrt", "a")
        graph += convolution("wide", "b", weights) + node("c", "Abs", "wide/Conv2D")
        self.write("net.pbtxt", graph + node("d", "Add", "c", "a") + node("e", "Neg", "d"))
        x = np.ones((1, 32, 32, 32), "f4")
        x[0, 5, 5, 0] = np.inf
        np.savez(self.folder / "in.npz", x=x)
        words = ["verify", "net.pbtxt", "--inputs", "in.npz"]
        self.assertIn("'wide/Conv2D' is the first", self.thaw(*words).stdout)
        self.assertIn("agrees", self.output(*words, "--no-winograd"))
