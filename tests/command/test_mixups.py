"""Files that are named, encoded or given otherwise than the manual says give the clean file's result."""

import json
import shutil

import numpy as np
from support import CASES, DEMO, PICTURES, CommandTest

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
RAMP = PICTURES / "ramp.bmp"


def saved(text, encoding):
    """As an editor saves it, with a byte-order mark unless it is plain UTF-8."""
    return (text if encoding.startswith("utf-8") else "\ufeff" + text).encode(encoding)


class CaseTest(CommandTest):
    """Works on a copy of a conformance case, whose folder has a space and an accent."""

    def copy(self, name):
        self.case = self.folder / "mon modèle"
        shutil.copytree(CASES / name, self.case)
        self.about = json.loads((self.case / "case.json").read_text())

    def words(self, *model):
        outputs = [word for name in self.about["outputs"] for word in ("--output", name)]
        return [*model, *outputs, "--inputs", self.case / "in0.npz"]

    def assert_right(self, *model):
        with self.subTest(model), np.load(self.case / "out0.npz") as expected:
            results = self.results(*self.words(*model))
            for name in self.about["outputs"]:
                np.testing.assert_allclose(results[name], expected[name], rtol=1e-4, atol=1e-5)


class Graphs(CommandTest):
    def test_the_content_tells_the_format(self):
        wanted = self.results(DEMO, RAMP)["upscaled"]
        (self.folder / "bare").mkdir()
        for name in ("binary.pbtxt", "é à.bytes", "binary.graphdef", "bare/saved_model.pb"):
            self.write(name, DEMO.read_bytes())
            np.testing.assert_array_equal(self.results(name, RAMP)["upscaled"], wanted)
        np.testing.assert_array_equal(self.results("bare", RAMP)["upscaled"], wanted)

    def test_text_from_any_editor(self):
        text = "\n# Écrit à la main.\n" + (self.folder / "model.pbtxt").read_text().replace("}\n", "}  # a node\n")
        for encoding in ENCODINGS:
            with self.subTest(encoding):
                self.write("text.pb", saved(text.replace("\n", "\r\n"), encoding))
                self.assertEqual(self.results("text.pb", "a.npy", "b.npy")["out"].tolist(), [[3, 0, 2]])

    def test_utf16_without_a_mark_is_not_guessed_at(self):
        self.write_identity([-1, 3])
        for encoding in ("utf-16-le", "utf-16-be"):
            self.write("wide.pbtxt", (self.folder / "same.pbtxt").read_text().encode(encoding))
            self.write("wide.txt", "a.npy\nb.npy\nb.npy\n".encode(encoding))
            self.assert_refused(["run", "wide.pbtxt", "a.npy"], "wide.pbtxt", "byte-order mark")
            self.assert_refused(["run", "same.pbtxt", "--list", "wide.txt"], "wide.txt", "byte-order mark")
            self.assert_refused(["run", "same.pbtxt", "a.npy", "--labels", "wide.txt"], "wide.txt", "byte-order mark")

    def test_text_that_belies_its_mark(self):
        self.write("labels.txt", "a\nb\nc 🍮".encode("utf-16")[:-2])
        self.assert_refused(["run", "model.pbtxt", "a.npy", "b.npy", "--labels", "labels.txt"], "not valid UTF-16")

    def test_a_model_from_a_pipe(self):
        done = self.thaw("run", "/dev/stdin", "a.npy", "b.npy", input=(self.folder / "model.pbtxt").read_text())
        self.assertIn("3 0 2", done.stdout)

    def test_a_list_of_files_from_any_editor(self):
        self.write_identity([-1, 3])
        shutil.copy(self.folder / "a.npy", self.folder / "à b.npy")
        for encoding in ENCODINGS:
            for text in ("à b.npy\r\n\r\nb.npy\r\n", "\nà b.npy\nb.npy"):
                self.write("list.txt", saved(text, encoding))
                lines = self.output("run", "same.pbtxt", "--list", "list.txt").splitlines()
                self.assertEqual([json.loads(line)["file"] for line in lines], ["à b.npy", "b.npy"], encoding)


class Configs(CaseTest):
    def test_model_and_config_in_either_order(self):
        self.copy("layers/batch_norm_text")
        self.assert_right(self.case / "model.pb", "--config", self.case / "graph.pbtxt")
        self.assert_right(self.case / "graph.pbtxt", "--config", self.case / "model.pb")


class SavedModels(CaseTest):
    def test_any_of_its_paths(self):
        self.copy("ops/tf1_saved_model_simple")
        folder = self.case / "saved_model"
        self.write(folder / "fingerprint.pb", b"\x08\x01")
        for part in (
            "",
            "saved_model.pb",
            "fingerprint.pb",
            "variables",
            "variables/variables",
            "variables/variables.index",
        ):
            self.assert_right(f"{folder}/{part}")
        moved = shutil.copy(folder / "saved_model.pb", self.folder / "moved.pb")
        for part in ("", "saved_model.pb", "variables", "variables/", "variables/variables.index"):
            self.assert_right(moved, "--checkpoint", f"{folder}/{part}")


class Checkpoints(CaseTest):
    def setUp(self):
        super().setUp()
        self.copy("ops/tf1_checkpoint")

    def rename(self, prefix, files="model.ckpt.*"):
        for file in self.case.glob(files):
            file.rename(self.case / file.name.replace("model.ckpt", prefix))

    def add_other(self, prefix):
        """A checkpoint that gives no right result."""
        for file in (CASES / "ops/tf1_checkpoint_partitioned").glob("model.ckpt.[id]*"):
            shutil.copy(file, self.case / file.name.replace("model.ckpt", prefix))

    def test_any_of_its_paths(self):
        self.write(self.case / "checkpoint", 'model_checkpoint_path: "/home/elsewhere/model.ckpt"\n')
        self.write(self.case / "._model.ckpt.index", "from macOS")
        moved = shutil.copy(self.case / "model.ckpt.meta", self.folder / "moved.pb")
        for part in (
            "",
            "checkpoint",
            "model.ckpt",
            "model.ckpt.index",
            "model.ckpt.data-00000-of-00001",
            "model.ckpt.meta",
        ):
            self.assert_right(f"{self.case}/{part}")
            self.assert_right(moved, "--checkpoint", f"{self.case}/{part}")

    def test_a_prefix_that_is_only_the_folder(self):
        self.rename("")
        for part in ("", ".meta", ".index"):
            self.assert_right(f"{self.case}/{part}")

    def test_the_state_file_chooses_by_the_base_name(self):
        self.rename("model.ckpt-20", "model.ckpt.[id]*")
        self.add_other("model.ckpt-10")
        self.add_other("model.ckpt-30")
        for folder in ("", "/home/elsewhere/", r"C:\\runs\\", "../"):
            self.write(self.case / "checkpoint", f'model_checkpoint_path: "{folder}model.ckpt-20"\n')
            self.assert_right(self.case)

    def test_weights_are_never_guessed(self):
        self.add_other("other")
        self.assert_refused(["run", self.case], "several checkpoints", "/model.ckpt\n", "/other\n")
        self.assert_refused(["run", self.case / "model.ckpt.meta", "--checkpoint", self.case], "several checkpoints")
        # The state file names a checkpoint that exists, but in another folder.
        self.rename("moved")
        self.write(self.case / "checkpoint", f'model_checkpoint_path: "{CASES}/ops/tf1_checkpoint/model.ckpt"\n')
        self.assert_refused(["run", self.case], "several checkpoints")
        (self.case / "moved.meta").rename(self.case / "lone.meta")
        self.assert_refused(
            ["run", *self.words(self.case / "lone.meta")], "lone.index is missing", "/moved\n", "/other"
        )

    def test_what_is_missing_is_named(self):
        (self.case / "model.ckpt.meta").rename(self.case / "graph.pb")
        self.assert_refused(["run", self.case / "model.ckpt.index"], "only weights", "model.ckpt.meta", "graph.pb")
        self.assert_refused(["run", "."], "no saved_model.pb and no checkpoint", "model.pbtxt")
        for name in ("keras_model.h5", "best.keras"):
            self.write(name, "")
            self.assert_refused(["run", "."], "Name the model", name)
        self.assert_refused(["run", "model.pbtxt", "--checkpoint", "."], "no checkpoint in this folder")


class Arrays(CommandTest):
    def test_any_order_endianness_version_and_harmless_dtype(self):
        self.write_identity([2, 3])
        values = np.arange(6).reshape(2, 3)
        for version, dtype, order in (((1, 0), ">f4", "F"), ((2, 0), "f8", "C"), ((3, 0), ">i8", "F")):
            with (self.folder / "x.npy").open("wb") as file:
                np.lib.format.write_array(file, np.asarray(values, dtype, order=order), version)
            result = self.results("same.pbtxt", "x.npy")["y"]
            self.assertEqual((result.dtype, result.tolist()), (np.float32, values.tolist()))

    def test_integers_are_cast_only_where_no_value_changes(self):
        for dtype, fits, changes in (
            ("DT_UINT8", 255, -1),
            ("DT_INT32", -(2**31), 2**31),
            ("DT_FLOAT", 2**24, 2**24 + 1),
        ):
            self.write_identity([1], dtype)
            np.save(self.folder / "x.npy", np.int64([fits]))
            self.assertEqual(self.results("same.pbtxt", "x.npy")["y"].tolist(), [fits])
            np.save(self.folder / "x.npy", np.int64([changes]))
            self.assert_refused(["run", "same.pbtxt", "x.npy"], "would change")


class Labels(CommandTest):
    """The model has three classes."""

    def labels(self, text, encoding="utf-8"):
        self.write("labels.txt", saved(text, encoding))
        done = self.thaw("run", "model.pbtxt", "a.npy", "b.npy", "--labels", "labels.txt", "--json")
        by_class = sorted((each["class"], each["label"]) for each in json.loads(done.stdout)["top"])
        return [label for _, label in by_class], done.stderr

    def test_the_number_of_classes_tells_what_blank_lines_mean(self):
        for text in ("a\n\nb\n\nc\n\n", "a\r\r\nb\r\r\nc\r\r\n", "\n \na\nb\nc", "# my classes\na\nb\n\nc\n"):
            self.assertEqual(self.labels(text), (["a", "b", "c"], ""), text)
        for text in ("\nb\nc\n", "b\n\n\nc\n"):
            self.assertEqual(self.labels(text), ([None, "b", "c"], ""), text)
        self.assertEqual(self.labels("#\n$\n%\n"), (["#", "$", "%"], ""))

    def test_a_list_that_could_mean_two_things_gets_a_warning(self):
        for text, labels, doubt in (
            ("a\n\nc\n", ["a", None, "c"], "blank lines"),
            ("a\nb\nc\nd\n", ["a", "b", "c"], "4 lines for 3"),
        ):
            found, warning = self.labels(text)
            self.assertEqual(found, labels)
            self.assertIn(doubt, warning)

    def test_any_encoding(self):
        for encoding in ENCODINGS:
            self.assertEqual(self.labels("thé\r\nb\r\nc 🍮\r\n", encoding), (["thé", "b", "c 🍮"], ""))
