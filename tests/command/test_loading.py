"""Restore ops and init ops that cannot be followed. The conformance cases have those that can."""

import shutil

import numpy as np
from graphs import filled, ints, loop, op
from numpy.testing import assert_array_equal
from support import CASES, CommandTest, placeholder

SHAPE = "shape { dim { size: 3 } }"
RUN = ("run", "saved", "a.npy", "--output", "y")


def variable(name):
    return op(name, "VariableV2", dtype="DT_FLOAT", shape=SHAPE)


def strings(name, *values):
    return filled(name, [len(values)], *values, dtype="DT_STRING")


def restore(name, path, key):
    names = strings(f"{name}/keys", key) + strings(f"{name}/slices", "")
    return names + op(name, "RestoreV2", path, f"{name}/keys", f"{name}/slices", dtypes="list { type: DT_FLOAT }")


def fill(name, value):
    contents = ints(f"{name}/keys", [7]) + filled(f"{name}/values", [1], value)
    return contents + op(name, "LookupTableImportV2", "table", f"{name}/keys", f"{name}/values")


# The checkpoint holds `first` and `second`.
PRODUCT = placeholder("a", [-1, 3]) + variable("first") + op("y", "Mul", "a", "first")
PREFIX = filled("prefix", [], "model", dtype="DT_STRING")
RESTORED = PREFIX + restore("read", "prefix", "first") + op("restore", "Assign", "first", "read")
LOOKUP = (
    placeholder("a", [-1, 3])
    + op("table", "HashTableV2", key_dtype="DT_INT64", value_dtype="DT_FLOAT")
    + ints("key", 7)
    + filled("default", [], 0.0)
    + op("found", "LookupTableFindV2", "table", "key", "default")
    + op("y", "Mul", "a", "found")
)


class Loading(CommandTest):
    def save(self, nodes, init=None, tags=("serve",), more=""):
        (self.folder / "saved/variables").mkdir(parents=True, exist_ok=True)
        for file in (CASES / "ops/plain_graph_with_saver").glob("model.ckpt.*"):
            shutil.copyfile(file, self.folder / "saved/variables" / file.name.replace("model.ckpt", "variables"))
        saver = 'saver_def { filename_tensor_name: "prefix:0" restore_op_name: "restore" }'
        main = f'collection_def {{ key: "saved_model_main_op" value {{ node_list {{ value: "{init}" }} }} }}'
        graph = f"meta_info_def {{ tags: {list(tags)} }} graph_def {{ {nodes} }} {saver} {main if init else ''}"
        self.write("saved/saved_model.pbtxt", f"meta_graphs {{ {graph} }} {more}")

    def test_a_variable_that_nothing_loads_is_not_looked_up_by_its_name(self):
        self.save(PRODUCT + PREFIX + op("restore", "NoOp"))
        self.assert_refused(RUN, "the variable 'first' has no value")

    def test_a_restore_op_that_cannot_be_followed_is_refused(self):
        nodes = PRODUCT + PREFIX + restore("read", "prefix", "first") + op("odd", "Decrypt", "read")
        self.save(nodes + op("restore", "Assign", "first", "odd"))
        self.assert_refused(RUN, "node 'first'", "restore op or init op", "Decrypt: 1 node, 'odd'")

    def test_an_init_op_that_cannot_be_followed_spoils_only_what_it_writes(self):
        self.save(PRODUCT + RESTORED + op("init", "Perturb", "first"), "init")
        self.assert_refused(RUN, "Perturb: 1 node, 'init'")
        self.save(PRODUCT + RESTORED)
        plain = self.results(*RUN[1:])["y"]
        self.save(PRODUCT + RESTORED + variable("other") + op("init", "Perturb", "other"), "init")
        assert_array_equal(self.results(*RUN[1:])["y"], plain)

    def test_no_other_checkpoint_is_read(self):
        elsewhere = filled("elsewhere", [], "saved/variables/variables", dtype="DT_STRING")
        again = elsewhere + restore("again", "elsewhere", "second")
        self.save(PRODUCT + RESTORED + again + op("init", "Assign", "first", "again"), "init")
        self.assert_refused(RUN, "node 'again'", "may not touch files")
        self.save(PRODUCT + PREFIX + again + op("restore", "Assign", "first", "again"))
        self.assert_refused(RUN, "node 'again'", "may not touch files")

    def test_variables_that_share_a_random_number_get_the_same_one(self):
        noise = ints("shape", [3]) + op("noise", "RandomUniform", "shape", dtype="DT_FLOAT")
        assigns = op("one", "Assign", "first", "noise") + op("two", "Assign", "twin", "noise")
        nodes = placeholder("a", [-1, 3]) + variable("first") + variable("twin") + op("gap", "Sub", "first", "twin")
        self.save(nodes + op("y", "Mul", "a", "gap") + noise + assigns + op("init", "NoOp", "^one", "^two"), "init")
        assert_array_equal(self.results(*RUN[1:])["y"], np.zeros((1, 3)))

    def test_an_init_op_is_held_to_the_limits(self):
        below = filled("end", [], 1e30, after=["^loop/merge"]) + op("loop/goes_on", "Less", "loop/merge", "end")
        step = op("loop/step", "Abs", "loop/now")
        endless = filled("start", [], 1.0) + loop("start", below, step) + op("sum", "Add", "first", "loop/exit")
        self.save(PRODUCT + RESTORED + endless + op("init", "Assign", "first", "sum"), "init")
        self.assert_refused((*RUN, "--limit", "loop_steps=1000"), "loop_steps=1000")
        self.assert_refused((*RUN, "--limit", "folding=1000"), "folding=1000")

    def test_a_table_is_filled_only_by_what_the_init_op_reaches(self):
        self.save(LOOKUP + fill("one", 2.0) + fill("two", 3.0), "two")
        assert_array_equal(self.results(*RUN[1:])["y"], 3 * self.a)
        self.save(LOOKUP + fill("one", 2.0) + op("init", "NoOp"), "init")
        self.assert_refused(RUN, "the table 'table' is not filled")

    def test_a_frozen_graph_says_by_init_all_tables_which_initializer_runs(self):
        run = ("run", "frozen.pbtxt", "a.npy", "--output", "y")
        self.write("frozen.pbtxt", LOOKUP + fill("one", 2.0))
        assert_array_equal(self.results(*run[1:])["y"], 2 * self.a)
        self.write("frozen.pbtxt", LOOKUP + fill("one", 2.0) + fill("two", 3.0))
        self.assert_refused(run, "initializers that differ")
        self.write("frozen.pbtxt", LOOKUP + fill("one", 2.0) + fill("two", 3.0) + op("init_all_tables", "NoOp", "^two"))
        assert_array_equal(self.results(*run[1:])["y"], 3 * self.a)

    def test_a_key_with_two_values_is_refused(self):
        contents = ints("keys", [7, 7]) + filled("values", [2], 1.0, 2.0)
        self.save(LOOKUP + contents + op("init", "LookupTableImportV2", "table", "keys", "values"), "init")
        self.assert_refused(RUN, "two values for one key")

    def test_the_graph_without_tags_is_taken_where_none_serves(self):
        other = placeholder("a", [-1, 3]) + op("y", "Neg", "a")
        tagged = 'meta_graphs {{ meta_info_def {{ tags: "{}" }} graph_def {{ {} }} }}'
        self.save(LOOKUP + fill("init", 2.0), "init", tags=(), more=tagged.format("train", other))
        assert_array_equal(self.results(*RUN[1:])["y"], 2 * self.a)
        self.save(LOOKUP + fill("init", 2.0), "init", tags=(), more=tagged.format("serve", other))
        assert_array_equal(self.results(*RUN[1:])["y"], -self.a)
        assert_array_equal(self.results(*RUN[1:], "--tags", "")["y"], 2 * self.a)

    def test_an_unsupported_op_that_only_reads_a_variable_does_not_spoil_it(self):
        self.save(PRODUCT + RESTORED)
        plain = self.results(*RUN[1:])["y"]
        self.save(PRODUCT + RESTORED + op("first/read", "Identity", "first") + op("init", "Log2", "first/read"), "init")
        assert_array_equal(self.results(*RUN[1:])["y"], plain)

    def test_savers_of_a_plain_graph_are_followed_unless_they_differ(self):
        def saver(name, key):
            prefix = filled(f"{name}/Const", [], "model", dtype="DT_STRING")
            read = restore(f"{name}/read", f"{name}/Const", key)
            return prefix + read + op(f"{name}/restore_all", "Assign", "w", f"{name}/read")

        def run(nodes):
            self.write("plain.pbtxt", variable("w") + op("y", "Neg", "w") + nodes)
            return "plain.pbtxt", "--checkpoint", str(CASES / "ops/plain_graph_with_saver/model.ckpt"), "--output", "y"

        alone = self.results(*run(saver("one", "second")))["y"]
        self.assertFalse(np.array_equal(self.results(*run(saver("one", "first")))["y"], alone))
        for other in ("second", "absent"):
            assert_array_equal(self.results(*run(saver("one", other) + saver("two", "second")))["y"], alone)
        self.assert_refused(("run", *run(saver("one", "first") + saver("two", "second"))), "one/restore_all, two/")

    def test_a_checkpoint_runs_no_init_op(self):
        self.save(PRODUCT + RESTORED)
        plain = self.results(*RUN[1:])["y"]
        nodes = PRODUCT + RESTORED + filled("zeros", [3], 0.0) + op("init", "Assign", "first", "zeros")
        leftovers = 'collection_def { key: "legacy_init_op" value { node_list { value: ["init", "init"] } } }'
        self.write("run.meta", f'graph_def {{ {nodes} }} saver_def {{ restore_op_name: "restore" }} {leftovers}')
        assert_array_equal(self.results("run.meta", "--checkpoint", "saved", *RUN[2:])["y"], plain)
