"""Graphs that parse, but that TensorFlow would never write. Each stands for a kind of fault."""

from graphs import filled, ints, op
from support import CommandTest, placeholder

X = placeholder("x", [-1, 3])
LIST = X + ints("any", -1) + op("list", "TensorListFromTensor", "x", "any")
IMAGE = filled("image", [1, 2, 2, 1], 1.0)


class OddGraphs(CommandTest):
    def refused(self, graph, cause):
        self.write("odd.pbtxt", graph)
        feeds = ["--input", "x=a.npy"] if X in graph else []
        for device in ("cpu", "reference"):
            self.assert_refused(["run", "odd.pbtxt", "--output", "y", "--device", device, *feeds], cause)

    def test_a_list_is_no_tensor(self):
        for kind in ("ExpandDims", "ReverseV2", "BroadcastTo", "Cumsum", "Tile"):
            self.refused(LIST + ints("n", [0]) + op("y", kind, "list", "n"), "expected a tensor, but got list")

    def test_a_list_of_negative_length(self):
        reserved = ints("n", -2) + op("list", "TensorListReserve", "n", "n", element_dtype="DT_FLOAT")
        self.refused(reserved + op("y", "TensorListLength", "list"), "cannot have -2 elements")

    def test_a_long_list_of_nothing(self):
        reserved = ints("n", 2**31 - 1) + ints("hint", [0])
        reserved += op("list", "TensorListReserve", "hint", "n", element_dtype="DT_FLOAT")
        self.refused(reserved + op("y", "TensorListConcatV2", "list", "hint"), "tensor_bytes")

    def test_attributes_that_would_overflow(self):
        graph = X + ints("n", [1]) + op("y", "ReverseSequence", "x", "n", seq_dim=2**63 - 1)
        self.refused(graph, "'seq_dim' is 9223372036854775807, which is out of range")
        band = ints("k", [-(2**63), 0]) + op("y", "MatrixDiagPartV3", "image", "k", "image")
        self.refused(IMAGE + band, "there are no diagonals")
        window = [1, *[2**30 - 1] * 3, 1]
        pool = op("y", "MaxPool3D", "cube", ksize=window, strides=[1] * 5, padding="SAME")
        self.refused(filled("cube", [1] * 5, 1.0) + pool, "too large")

    def test_too_many_axes(self):
        self.refused(IMAGE + ints("n", [1] * 300 + [4]) + op("y", "Reshape", "image", "n"), "254 axes")

    def test_a_size_that_makes_nodes(self):
        shifts = placeholder("n", [2**40], "DT_INT32")
        self.refused(X + shifts + op("y", "Roll", "x", "n", "n"), "too many nodes")

    def test_an_argument_outside_a_function(self):
        self.refused(op("y", "_Arg", index=-1), "does not support")

    def test_a_nul_in_a_name_does_not_hide_the_cause(self):
        self.refused(op("y", "Relu", r"a\000b"), r"'a\x00b', which is not in the file")

    def test_converting_checks_what_only_a_kernel_would(self):
        for axes in ([], [0, 1]):
            self.write("odd.pbtxt", X + ints("n", axes) + op("y", "Cumprod", "x", "n"))
            self.assert_refused(["convert", "odd.pbtxt", "odd.onnx"], "expected one axis")
        bits = filled("end", [], 1.0) + ints("n", []) + op("y", "QuantizeAndDequantizeV3", "x", "end", "end", "n")
        many = placeholder("n", [2**30], "DT_INT32") + op("y", "StridedSlice", "x", "n", "n", "n")
        for graph, cause in ((bits, "cannot reshape int64[0]"), (many, "indices are too many")):
            self.write("odd.pbtxt", X + graph)
            self.assert_refused(["convert", "odd.pbtxt", "odd.onnx"], cause)

    def test_a_rewrite_takes_the_axes_that_the_shape_rule_took(self):
        turned = placeholder("x", [1, 1, 1, 3]) + ints("order", [0, 3, 1, 2]) + op("t", "Transpose", "x", "order")
        self.write("odd.pbtxt", turned + filled("axis", [], True, dtype="DT_BOOL") + op("y", "Sum", "t", "axis"))
        self.assertIn("float32[1,1,1]", self.output("inspect", "odd.pbtxt"))
