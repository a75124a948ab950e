"""An attribute is read, is known to be harmless, or is refused."""

import numpy as np
from graphs import filled, op
from numpy.testing import assert_array_equal
from support import CommandTest, placeholder

RUN = ("run", "odd.pbtxt", "a.npy")


class Attributes(CommandTest):
    def write_node(self, kind, *inputs, before="", **attributes):
        self.write("odd.pbtxt", placeholder("a", [-1, 3]) + before + op("y", kind, "a", *inputs, **attributes))

    def test_an_unknown_attribute_is_refused_by_name(self):
        for value, shown in ((True, "1"), (3, "3"), ("fast", "fast"), ([1, 2], "1,2"), (0.5, "0.5"), ("DT_HALF", "19")):
            self.write_node("Neg", novel=value)
            self.assert_refused(RUN, "node 'y' (Neg)", f"attribute 'novel' = {shown} is not supported")

    def test_an_unknown_attribute_that_is_off_does_no_harm(self):
        self.write_node("Neg", flag=False, count=0, word="", sizes=[], share=0.0, _hint="any", dtype="DT_FLOAT")
        assert_array_equal(self.results(*RUN[1:])["y"], -self.a)

    def test_an_attribute_of_another_op_is_unknown_too(self):
        self.write_node("Softmax", axis=1)
        self.assert_refused(RUN, "attribute 'axis' = 1")

    def test_an_output_type_that_the_translator_does_not_give_is_refused(self):
        self.write_node("Complex", "a", Tout="DT_COMPLEX128")
        self.assert_refused(RUN, "attribute 'Tout'")

    def test_a_harmless_attribute_may_have_any_value(self):
        self.write_node("MatMul", "b", before=filled("b", [3, 1], 1.0), grad_a=True)
        assert_array_equal(self.results(*RUN[1:])["y"], np.sum(self.a, 1, keepdims=True))

    def test_an_unknown_attribute_does_no_harm_where_no_output_needs_it(self):
        self.write_node("Neg", before=op("other", "Abs", "a", novel=True))
        assert_array_equal(self.results(*RUN[1:], "--output", "y")["y"], -self.a)

    def test_a_bad_index_is_refused_unless_the_policy_ignores_it(self):
        index = filled("index", [1], 5, dtype="DT_INT32")
        for policy, cause in (("ERROR", "the index 5 is not in"), ("CLAMP", "bad_indices_policy 'CLAMP'")):
            self.write_node("GatherNd", "index", before=index, bad_indices_policy=policy)
            self.assert_refused(RUN, cause)
