"""The files that a model may read, and what inspect says of SavedModels. The conformance cases have the tables."""

import json
import shutil
import unittest

import numpy as np
from graphs import filled, function, ints, loop, op
from support import CASES, CommandTest, placeholder

TF2 = CASES / "ops/assets_tf2"


def reader(path):
    return filled("path", [], path, dtype="DT_STRING") + op("y", "ReadFile", "path")


class Assets(CommandTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(TF2 / "saved_model", self.folder / "saved")
        self.run_saved = ["run", "saved", "--inputs", str(TF2 / "in0.npz"), "--output", "found1"]
        self.write("secret.txt", "the\t1\t2\n" * 4)

    def read(self, *options):
        return json.loads(self.output("run", "m.pbtxt", "--json", *options))["outputs"]["y"]

    def test_a_link_may_not_leave_the_folder(self):
        expected = self.results(*self.run_saved[1:])["found1"]
        asset = self.folder / "saved/assets/tabs.txt"
        asset.rename(asset.with_name("other.txt"))
        asset.symlink_to("other.txt")
        np.testing.assert_array_equal(self.results(*self.run_saved[1:])["found1"], expected)
        asset.unlink()
        asset.symlink_to(self.folder / "secret.txt")
        self.assert_refused(self.run_saved, "tabs.txt", "leads out of its folder")

    def test_nor_may_the_folder_be_a_link_unless_the_user_names_it(self):
        (self.folder / "saved/assets").rename(self.folder / "elsewhere")
        (self.folder / "saved/assets").symlink_to(self.folder / "elsewhere")
        self.assert_refused(self.run_saved, "leads out of its folder")
        self.output(*self.run_saved, "--assets", "elsewhere")

    def test_a_name_in_the_model_may_not_leave_the_folder(self):
        model = self.folder / "saved/saved_model.pb"
        original = model.read_bytes()
        self.write("saved/s.txt", "the\t1\t2\n")
        for name, cause in ((b"../s.txt", "leads out"), (b"/dev/tty", "may not touch files")):
            model.write_bytes(original.replace(b"tabs.txt", name))
            self.assert_refused(self.run_saved, cause)

    def test_dots_after_a_part_that_is_no_folder_do_not_hide_a_link(self):
        files = self.folder.resolve() / "files"
        files.mkdir()
        self.write("files/plain.txt", "meant")
        (files / "link.txt").symlink_to(self.folder / "secret.txt")
        (files / "up").symlink_to(self.folder)
        for name, cause in [
            ("nothing/../link.txt", "No such file"),
            ("nothing/../up/secret.txt", "No such file"),
            ("plain.txt/../link.txt", "Not a directory"),
        ]:
            self.write("m.pbtxt", reader(f"{files}/{name}"))
            self.assert_refused(["run", "m.pbtxt", "--assets", "files"], name, cause)

    def test_a_missing_or_damaged_vocabulary_is_named(self):
        for content, cause in [
            ("a\t1\n\nb\t2\n", "line 2 is empty"),
            ("a\t1\n", "has 1 lines, but the model needs 3"),
            ("a\t1\nb\nc\t3\n", "line 2 has no column 2"),
            ("a\t1\nb\tx\nc\t3\n", "'x' is no number"),
            ("a\t1\na\t2\nc\t3\n", "two values for one key"),
            ("version https://git-lfs.github.com/spec/v1\n", "LFS"),
        ]:
            self.write("saved/assets/tabs.txt", content)
            self.assert_refused(self.run_saved, "tabs.txt", cause)
        (self.folder / "saved/assets/tabs.txt").unlink()
        self.assert_refused(self.run_saved, "tabs.txt", "No such file")

    def test_a_frozen_graph_reads_only_from_a_folder_that_the_user_names(self):
        (self.folder / "files").mkdir()
        self.write("files/secret.txt", "meant")
        for path in (self.folder / "secret.txt", "../secret.txt", "C:\\work\\secret.txt"):
            self.write("m.pbtxt", reader(str(path)))
            self.assert_refused(["run", "m.pbtxt"], "may not touch files")
            self.assertEqual(self.read("--assets", "files"), "meant")
        self.write("m.pbtxt", reader(str(self.folder.resolve() / "files/../secret.txt")))
        self.assert_refused(["run", "m.pbtxt", "--assets", "files"], "leads out")
        self.write("m.pbtxt", placeholder("path", [], "DT_STRING") + op("y", "ReadFile", "path"))
        self.assert_refused(["run", "m.pbtxt", "--assets", "files", "--value", "path=secret.txt"], "may not touch")


class Inspect(CommandTest):
    def overview(self, model):
        return json.loads(self.output("inspect", model, "--json"))

    def test_a_folder_of_versions_means_the_highest(self):
        for version, case in (("9", "assets_tf2"), ("10", "composite_signature"), ("old", "assets_tf1")):
            shutil.copytree(CASES / "ops" / case / "saved_model", self.folder / "models" / version)
        names = [each["name"] for each in self.overview("models")["inputs"]]
        self.assertEqual(names, ["grid.dense_shape", "grid.indices", "grid.values", "rows.row_splits", "rows.values"])
        self.assert_refused(["run", "models", "--output", "packed"], "'packed.row_splits', 'packed.values'")

    def test_the_savers_ops_are_not_counted(self):
        for case in ("tables_restored", "init_op_computes"):
            counts = self.overview(CASES / "ops" / case / "saved_model")["ops"]
            self.assertIn("LookupTableFindV2", counts)
            self.assertFalse({"SaveV2", "RestoreV2", "ShardedFilename", "StringJoin"} & counts.keys())

    def test_a_model_without_a_signature_is_told_so(self):
        shutil.copytree(CASES / "ops/random_generator/saved_model", self.folder / "saved")
        model = self.folder / "saved/saved_model.pb"
        model.write_bytes(model.read_bytes().replace(b"\x0fserving_default", b"\x0f__saved_model_x"))
        self.assertIn("has no signature", self.overview("saved")["refusal"])

    def test_an_unsupported_op_in_a_branch_is_shown_with_its_inputs(self):
        odd = function("odd", op("z", "Odd", "x", field="node_def"), "z:y:0")
        plain = function("plain", filled("z", [], 1.0, field="node_def"), "z:output:0")
        branches = dict(then_branch='func { name: "odd" }', else_branch='func { name: "plain" }')
        graph = placeholder("flag", [], "DT_BOOL") + placeholder("x", []) + op("y", "If", "flag", "x", **branches)
        self.write("m.pbtxt", graph + f"library {{ {odd} {plain} }} versions {{ producer: 100 }}")
        overview = self.overview("m.pbtxt")
        self.assertEqual((overview["unsupported"], overview["refusal"]), ({"Odd": 1}, None))
        self.assertEqual([each["name"] for each in overview["inputs"]], ["flag", "x"])
        self.assertIn("One of its branches cannot run", self.output("inspect", "m.pbtxt"))
        self.assertIn("Odd: 1 node", overview["branch_refusal"])

    def test_metrics_and_the_unread_states_of_loops_are_no_outputs(self):
        graph = placeholder("x", [-1, 3]) + placeholder("labels", [-1, 3]) + op("w", "VariableV2", dtype="DT_FLOAT")
        graph += op("logits", "MatMul", "x", "w") + op("loss", "SoftmaxCrossEntropyWithLogits", "logits", "labels")
        graph += op("hit", "Greater", "logits", "labels") + ints("axes", [0, 1]) + op("hits", "Any", "hit", "axes")
        step = op("loop/step", "Neg", "loop/now")
        graph += loop("logits", op("loop/goes_on", "IsNan", "loop/merge"), step)
        self.write("m.pbtxt", graph)
        printed = self.thaw("inspect", "m.pbtxt", "--json").stdout
        self.assertEqual([each["name"] for each in json.loads(printed)["outputs"]], ["logits"])


if __name__ == "__main__":
    unittest.main()
