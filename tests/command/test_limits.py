"""Small files that ask for endless time or memory, each run with 2 GB of address space."""

import os

import numpy as np
from graphs import filled, function, ints, loop, op
from support import CommandTest, cap_memory, placeholder

X = placeholder("x", [-1, 3])


def counting_to(bound):
    condition = filled("bound", [], bound, after=["^loop/merge"]) + op("loop/goes_on", "Less", "loop/merge", "bound")
    step = filled("one", [], 1.0, after=["^loop/now"]) + op("loop/step", "Add", "loop/now", "one")
    return filled("zero", [], 0.0) + loop("zero", condition, step) + op("y", "Identity", "loop/exit")


def calls(depth, fan_out):
    """Each function calls the next one `fan_out` times."""
    library = function(f"f{depth}", op("n0", "Neg", "x", field="node_def"), "n0:y:0")
    for level in range(depth):
        inputs = ["x", *(f"n{i}:y:0" for i in range(fan_out))]
        nodes = "".join(op(f"n{i}", f"f{level + 1}", inputs[i], field="node_def") for i in range(fan_out))
        library += function(f"f{level}", nodes, inputs[-1])
    return X + op("y", "f0", "x") + f"library {{ {library} }}"


class Limits(CommandTest):
    def words(self, graph, *more):
        self.write("odd.pbtxt", graph)
        return ["odd.pbtxt", "--output", "y", *(["--input", "x=a.npy"] if X in graph else []), *more]

    def refused(self, graph, *causes, options=()):
        self.assert_refused(["run", *self.words(graph, *options)], *causes, preexec_fn=cap_memory)

    def result(self, graph, *options):
        return self.results(*self.words(graph, *options))["y"]

    def test_a_constant_that_claims_a_terabyte(self):
        graph = filled("y", [1 << 19, 1 << 19], 1.0)
        self.refused(graph, "node 'y'", "1099511627776 bytes", "tensor_bytes=8589934592")
        self.assertIn("tensor_bytes", self.thaw("inspect", "odd.pbtxt", "--output", "y").stderr)
        self.assert_refused(["convert", "odd.pbtxt", "odd.onnx", "--output", "y"], "tensor_bytes")

    def test_tensors_that_are_computed(self):
        self.refused(X + ints("n", [1 << 20, 1 << 20]) + op("y", "Tile", "x", "n"), "tensor_bytes")
        self.refused(X + ints("n", [1 << 47, 1 << 47]) + op("y", "Tile", "x", "n"), "too large")
        self.refused(X + ints("n", [2**63 - 1, 1]) + op("y", "Tile", "x", "n"), "too large")

    def test_an_empty_tensor_with_a_long_axis(self):
        self.refused(filled("e", [1 << 40, 0]) + ints("n", 0) + op("y", "Sum", "e", "n"), "tensor_bytes")

    def test_strings_that_are_repeated(self):
        word = "a" * 10000
        self.refused(filled("y", [1 << 22], word, dtype="DT_STRING"), "too large")
        tiled = filled("w", [1], word, dtype="DT_STRING") + ints("n", [1 << 22]) + op("y", "Tile", "w", "n")
        self.refused(tiled, "memory_bytes", options=["--limit", "memory_bytes=1G"])

    def test_a_string_that_doubles(self):
        doubled = "".join(op(f"w{i + 1}", "Add", f"w{i}", f"w{i}") for i in range(50))
        graph = filled("w0", [], "ab", dtype="DT_STRING") + doubled + op("y", "StringLength", "w50")
        self.refused(graph, "tensor_bytes", options=["--limit", "tensor_bytes=1M"])

    def test_memory_is_summed_and_adjustable(self):
        parts = "".join(filled(f"c{i}", [1 << 16, 3], float(i)) + op(f"m{i}", "Mul", "x", f"c{i}") for i in range(2, 9))
        graph = X + parts + op("y", "AddN", *(f"m{i}" for i in range(2, 9)))
        self.refused(graph, "memory_bytes=4194304", options=["--limit", "memory_bytes=4M"])
        self.refused(graph, "tensor_bytes=1024", options=["--limit", "tensor_bytes=1K"])
        np.testing.assert_array_equal(self.result(graph, "--limit", "memory_bytes=32M")[-1], self.a[0] * 35)

    def test_a_cycle(self):
        self.refused(X + op("a", "Add", "x", "y") + op("y", "Relu", "a"), "has a cycle")

    def test_a_recursive_function(self):
        library = "".join(function(f, op("n", g, "x", field="node_def"), "n:y:0") for f, g in ("fg", "gf"))
        self.refused(X + op("y", "f", "x") + f"library {{ {library} }}", "the function 'f' calls itself")

    def test_calls_that_multiply(self):
        # Under a sanitizer, a million nodes take a minute.
        most, fewer = (50000, ["--limit", "nodes=50000"]) if "THAW_SANITIZED" in os.environ else (1000000, [])
        self.refused(calls(60, 2), "too many nodes", f"nodes={most}", options=fewer)
        self.refused(calls(4, 2), "nodes=20", options=["--limit", "nodes=20"])
        np.testing.assert_array_equal(self.result(calls(4, 2)), self.a)

    def test_deep_calls(self):
        self.refused(calls(150, 1), "nested too deeply", "nesting=100")
        np.testing.assert_array_equal(self.result(calls(150, 1), "--limit", "nesting=200"), -self.a)

    def test_deep_branches(self):
        graph = X + op("v0", "Identity", "x")
        for i in range(3000):
            graph += (
                op(f"p{i}", "IsNan", f"v{i}")
                + op(f"s{i}", "Switch", f"v{i}", f"p{i}")
                + op(f"v{i + 1}", "Neg", f"s{i}:1")
            )
        self.refused(graph + op("y", "Identity", "v3000"), "nesting=100")

    def test_nested_loops_that_change_a_shape(self):
        def nest(level, start):
            frame = f"l{level}"
            inner = nest(level + 1, f"{frame}/now") if level < 40 else ""
            source = f"l{level + 1}/exit" if inner else f"{frame}/now"
            step = inner + ints(f"{frame}/axis", 0) + op(f"{frame}/step", "ConcatV2", source, source, f"{frame}/axis")
            begin = ints(f"{frame}/shape", [1, 3]) + op(f"{frame}/fixed", "Reshape", start, f"{frame}/shape")
            return begin + loop(f"{frame}/fixed", op(f"{frame}/goes_on", "IsNan", f"{frame}/merge"), step, frame)

        graph = X + nest(0, "x") + op("y", "Identity", "l0/exit")
        self.refused(graph, "nested loops", options=["--limit", "nodes=20000"])

    def test_endless_loops(self):
        fewer = ["--limit", "loop_steps=10000"] if "THAW_SANITIZED" in os.environ else []
        self.refused(counting_to(1e30), "may be endless", "loop_steps=", options=fewer)
        always = filled("loop/goes_on", [], True, dtype="DT_BOOL", after=["^loop/merge"])
        graph = X + loop("x", always, op("loop/step", "Sin", "loop/now")) + op("y", "Identity", "loop/exit")
        self.refused(graph, "the loop is endless")

    def test_loop_steps_are_adjustable(self):
        self.refused(counting_to(100.0), "loop_steps=99", options=["--limit", "loop_steps=99"])
        self.assertEqual(self.result(counting_to(100.0), "--limit", "loop_steps=100"), 100)

    def test_what_is_not_folded_is_left_to_the_run(self):
        graph = X + filled("c", [100, 3], 4.0) + op("r", "Sqrt", "c") + op("y", "Mul", "x", "r")
        np.testing.assert_array_equal(self.result(graph, "--limit", "folding=0"), self.result(graph))
        self.assertNotIn("Sqrt", self.output("inspect", "odd.pbtxt", "--simplified"))
        self.assertIn("Sqrt", self.output("inspect", "odd.pbtxt", "--simplified", "--limit", "folding=0"))

    def test_a_timeout_stops_a_loop_and_a_single_long_op(self):
        self.refused(counting_to(1e30), "deadline", options=["--timeout", "0.05", "--limit", "loop_steps=1000G"])
        graph = filled("c", [1, 999, 999, 1], 1.0) + filled("w", [999, 999, 1, 1], 1.0)
        graph += op("y", "Conv2D", "c", "w", strides=[1, 1, 1, 1], padding="SAME")
        for options in (["--device", "reference"], ["--threads", "1"], ["--threads", "2"]):
            self.refused(graph, "deadline", options=["--timeout", "0.3", "--limit", "folding=1M", *options])

    def test_a_bad_limit_is_a_bad_command_line(self):
        self.assert_refused(["inspect", "model.pbtxt", "--limit", "steps=1"], "there are nodes, nesting", status=2)
        for value in ("nodes=-1", "nodes=many", "nodes", "nodes=99999999999999G"):
            self.assert_refused(["inspect", "model.pbtxt", "--limit", value], "--limit", status=2)
