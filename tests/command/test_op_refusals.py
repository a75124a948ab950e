"""Single ops on inputs that TensorFlow refuses, or on which thaw could not give its answer."""

import ast
import re
import unittest

import numpy as np
from graphs import filled, function, ints, op
from support import ROOT, CommandTest

SPARSE = ([[0, 0], [1, 0]], [5.0, 7.0], [2, 2])
UNSORTED, REPEATED = [[1, 1], [0, 0]], [[0, 0], [0, 0]]
MATRIX = [[1.0, 2.0], [3.0, 4.0]]


def literal(name, values):
    values = np.asarray(values)
    dtype = {"f": "DT_FLOAT", "i": "DT_INT64", "U": "DT_STRING"}[values.dtype.kind]
    return filled(name, values.shape, *values.ravel().tolist(), dtype=dtype)


class OpRefusals(CommandTest):
    def refuses_graph(self, graph, cause):
        with self.subTest(cause=cause):
            self.write("m.pbtxt", graph + "versions { producer: 100 }")
            self.assert_refused(["run", "m.pbtxt", "--output", "y"], cause)

    def refuses(self, cause, kind, *inputs, library="", **attributes):
        names = [f"in{index}" for index in range(len(inputs))]
        graph = "".join(map(literal, names, inputs)) + op("y", kind, *names, **attributes)
        self.refuses_graph(graph + f"library {{ {library} }}", cause)

    def test_sparse_tensors_that_are_merged_must_be_in_order(self):
        for indices, cause in [(UNSORTED, "out of order"), (REPEATED, "is repeated")]:
            self.refuses(cause, "SparseAdd", indices, *SPARSE[1:], *SPARSE, 0.0)
            self.refuses(cause, "SparseSparseMaximum", *SPARSE, indices, *SPARSE[1:])
            self.refuses(cause, "SetSize", indices, [1, 2], [2, 2])
            self.refuses(cause, "SerializeManySparse", indices, *SPARSE[1:], out_type="DT_VARIANT")
        lax = dict(set_operation="union", validate_indices=False)
        self.refuses("out of order", "DenseToSparseSetOperation", [[1], [2]], UNSORTED, [1, 2], [2, 2], **lax)

    def test_the_parts_of_a_sparse_tensor_must_fit(self):
        self.refuses("a row of indices for each value", "SparseReorder", SPARSE[0], [1.0, 2.0, 3.0], [2, 2])
        self.refuses("a start and a size for each axis", "SparseSlice", *SPARSE, [1], [1])
        self.refuses("cannot be negative", "SparseSlice", *SPARSE, [0, 0], [-1, 1])
        self.refuses("more parts than", "SparseSplit", 0, *SPARSE, num_split=3)
        self.refuses("outside the shape", "SparseBincount", [[5, 0]], [1], [2, 2], 3, [])
        self.refuses("only as a variant", "SerializeSparse", *SPARSE)

    def test_the_splits_of_a_ragged_tensor_must_fit(self):
        values, kinds = [1.0, 2.0, 3.0, 4.0], dict(row_partition_types='list { s: "ROW_SPLITS" }')
        for splits, cause in [([0, 3, 1, 4], "fall"), ([0, 1, 5], "beyond its values"), ([1, 2, 4], "start at 0")]:
            self.refuses(cause, "RaggedTensorToTensor", -1, values, 9.0, splits, **kinds)
        self.refuses("does not fit", "RaggedTensorToTensor", [2, 2, 3], MATRIX, 9.0, [0, 1, 2], **kinds)
        self.refuses("another rank", "RaggedTensorToTensor", [2, 2], MATRIX, 9.0, [0, 1, 2], **kinds)
        self.refuses("fall", "RaggedGather", [0, 3, 1], values, [1, 0], OUTPUT_RAGGED_RANK=1)

    def test_xla_slices_and_sorts(self):
        self.refuses("cannot be negative", "XlaDynamicSlice", MATRIX, [0, 0], [-1, 2])
        self.refuses("for each axis", "XlaDynamicUpdateSlice", MATRIX, [1.0, 2.0], [0])
        odd = dict(library=function("f", op("z", "IsNan", "x", field="node_def"), "z:y:0"))
        self.refuses("one Less or Greater", "XlaVariadicSort", MATRIX, 0, comparator='func { name: "f" }', **odd)

    def test_empty_and_negative_things(self):
        self.refuses("no class", "StatelessMultinomial", np.zeros([2, 0]), 3, [1, 2])
        self.refuses("no labels", "CTCLoss", np.ones([3, 2, 4]), [[1, 0]], [2], [3, 3])
        self.refuses("number of segments", "UnsortedSegmentJoin", ["a"], [0], 0)
        for dtype in ("DT_UINT32", "DT_UINT64"):
            self.refuses("'-1' is no number", "StringToNumber", "-1", out_type=dtype)

    def test_a_context_feature_of_no_kind_does_not_take_the_default(self):
        example = 'tensor { dtype: DT_STRING tensor_shape {} string_val: "\\n\\007\\n\\005\\n\\001a\\022\\000" }'
        graph = op("example", "Const", dtype="DT_STRING", value=example) + literal("name", "") + ints("default", 7)
        feature = dict(
            context_dense_keys='list { s: "a" }',
            Tcontext_dense="list { type: DT_INT64 }",
            context_dense_shapes="list { shape {} }",
        )
        graph += op("y", "ParseSequenceExample", "example", "name", "default", **feature)
        self.refuses_graph(graph, "needs 1 values of the feature 'a'")

    def test_what_lists_cannot_do(self):
        graph = literal("x", MATRIX) + ints("any", -1) + op("list", "TensorListFromTensor", "x", "any")
        self.refuses_graph(graph + op("y", "OptionalFromValue", "list"), "a loop inside a branch")
        self.refuses_graph(graph + op("y", "TensorListPushBack", "list", "list"), "a loop inside a loop")
        self.refuses_graph(
            graph + op("y", "TensorListElementShape", "list", shape_type="DT_INT32"), "within a gradient"
        )

    def test_seeded_numbers_in_a_function_that_xla_compiles(self):
        def graph(on_caller, kind, *inputs, **seeds):
            draw = op("z", kind, "shape:output:0", *inputs, field="node_def", dtype="DT_FLOAT", **seeds)
            mark = "" if on_caller else 'attr { key: "_XlaMustCompile" value { b: true } }'
            library = function("f", ints("shape", [3, 2], field="node_def") + draw + mark, "z:output:0")
            call = op("y", "PartitionedCall", "x", f='func { name: "f" }', _XlaMustCompile=on_caller)
            return literal("x", 0.0) + call + f"library {{ {library} }}"

        for on_caller in (False, True):
            self.refuses_graph(graph(on_caller, "StatelessRandomUniform", "shape:output:0"), "without jit_compile")
            self.write("m.pbtxt", graph(on_caller, "RandomUniform", seed2=3))
            self.assertEqual(self.results("m.pbtxt", "--output", "y")["y"].shape, (3, 2))


class Registry(unittest.TestCase):
    def test_it_leaves_out_no_op_that_is_translated(self):
        """The script is only read, since it needs TensorFlow."""
        script = ast.parse((ROOT / "scripts/write_op_registry.py").read_text())
        values = {line.targets[0].id: line.value for line in script.body if isinstance(line, ast.Assign)}
        never, even_so = (values[name].args[0].value for name in ("NEVER_AT_INFERENCE", "TRANSLATED_EVEN_SO"))
        translated = re.findall(
            r"`([^`]+)`", "".join(re.findall(r"(?m)^\| . \|.*", (ROOT / "docs/ops.md").read_text()))
        )
        self.assertIn("BroadcastGradientArgs", translated)
        self.assertEqual([name for name in translated if re.search(never, name) and not re.search(even_so, name)], [])


if __name__ == "__main__":
    unittest.main()
