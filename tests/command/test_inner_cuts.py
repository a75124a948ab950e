"""Feeds and checks inside functions, in graphs that TensorFlow would not write."""

import json
import unittest

from graphs import filled, function, op
from support import CommandTest, placeholder

X = placeholder("x", [])


def inner(*words, **attributes):
    return op(*words, field="node_def", **attributes)


class InnerCuts(CommandTest):
    def value(self, *words):
        return json.loads(self.output("run", "m.pbtxt", "--json", *words))["outputs"]["y"]

    def test_outputs_of_unknown_order_are_not_taken_for_one(self):
        body = inner("both", "Both", "x") + inner("gap", "Sub", "both:first:0", "both:second:0")
        self.write("m.pbtxt", X + op("y", "f", "x") + f"library {{ {function('f', body, 'gap:z:0')} }}")
        self.assert_refused(["run", "m.pbtxt", "--value", "both:0=1", "--value", "both:1=2"], "Both")

    def test_a_feed_on_a_value_that_a_loop_only_passes_on(self):
        limit = filled("limit", [], 50.0, field="node_def")
        goes_on = function("goes_on", limit + inner("less", "Less", "x", "limit:output:0"), "less:z:0")
        step = function("step", inner("keep", "Identity", "x"), "keep:output:0")
        loop = op("y", "While", "x", cond='func { name: "goes_on" }', body='func { name: "step" }')
        self.write("m.pbtxt", X + loop + f"library {{ {goes_on} {step} }}")
        self.assertEqual(self.value("--output", "y", "--value", "x=1", "--value", "keep=100"), 100)

    def test_a_limit_does_not_switch_a_check_off(self):
        large = (
            filled("large", [100000], 0.0)
            + filled("axis", [], 0, dtype="DT_INT32")
            + op("most", "Max", "large", "axis")
        )
        check = op("holds", "Less", "x", "most") + op("check", "Assert", "holds", "x")
        self.write("m.pbtxt", X + large + check + op("y", "Identity", "x", "^check"))
        self.assertEqual(self.value("--value", "x=-1"), -1)
        self.assert_refused(["run", "m.pbtxt", "--value", "x=1", "--limit", "tensor_bytes=10K"], "tensor_bytes")


if __name__ == "__main__":
    unittest.main()
