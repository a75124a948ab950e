"""Folders and lists in, JSON Lines out."""

import json
import os
import subprocess

import numpy as np
from support import ROOT, THAW, CommandTest, png


class ManyFiles(CommandTest):
    def setUp(self):
        super().setUp()
        self.write_identity([1, 1, 1, 1])
        (self.folder / "in/deeper").mkdir(parents=True)
        self.files_in = ["in/a.png", "in/deeper/b é.png", "in/z.png"]
        for level, name in enumerate([*self.files_in, "in/.hidden.png"]):
            self.write(name, png(np.full((2, 2, 1), level, "u1")))
        self.reports = [{"file": name, "outputs": {"y": [[[[level]]]]}} for level, name in enumerate(self.files_in)]

    def lines(self, *words, status=0, **options):
        done = self.thaw("run", *words, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def test_a_folder_a_list_and_many_names_give_the_same(self):
        self.write("list.txt", "\r\n".join(self.files_in) + "\r\n\r\n")
        self.assertEqual(self.lines("same.pbtxt", "in"), self.reports)
        self.assertEqual(self.lines("same.pbtxt", *self.files_in), self.reports)
        self.assertEqual(self.lines("same.pbtxt", "--list", "list.txt"), self.reports)
        self.assertEqual(self.lines("same.pbtxt", "--list", "-", input="in\n"), self.reports)

    def test_a_list_may_have_blank_lines_and_spaces_around_its_paths(self):
        self.write_identity([-1, 3])
        self.write("list.txt", "a.npy  \r\n \t\n\n  b.npy\n")
        lines = self.output("run", "same.pbtxt", "--list", "list.txt").splitlines()
        self.assertEqual([json.loads(line)["file"] for line in lines], ["a.npy", "b.npy"])

    def test_a_large_folder_comes_in_order(self):
        (self.folder / "large").mkdir()
        names = [f"large/{i:04}" for i in range(2100)]
        for name in names:
            os.link(self.folder / "in/a.png", self.folder / name)
        self.assertEqual([report["file"] for report in self.lines("same.pbtxt", "large", "--threads", "1")], names)

    def test_a_bad_file_is_reported_and_the_rest_go_on(self):
        self.write("in/b.png", (self.folder / "in/a.png").read_bytes()[:40])
        reports = self.lines("same.pbtxt", "in", "absent.png", status=1)
        self.assertEqual([report for report in reports if "error" not in report], self.reports)
        self.assertIn("truncated", reports[1]["error"])
        self.assertIn("No such file", reports[4]["error"])
        self.assertIn("2 of 5 files failed", self.thaw("run", "same.pbtxt", "in", "absent.png").stderr)

    def test_other_inputs_are_fed_by_name(self):
        reports = self.lines("model.pbtxt", "a.npy", "b.npy", "--input", "b=b.npy")
        self.assertEqual([report["outputs"]["out"] for report in reports], [[[3, 0, 2]], [[0, 0, 0]]])
        self.assert_refused(["run", "model.pbtxt", "in"], "'a'", "'b'", "--input")

    def test_each_file_starts_from_the_loaded_variables(self):
        np.save(self.folder / "x.npy", np.float32(2))
        np.save(self.folder / "times.npy", np.int32(3))
        reports = self.lines(ROOT / "tests/unit/api/data/accumulator", "x.npy", "x.npy", "--input", "times=times.npy")
        self.assertEqual([report["outputs"] for report in reports], [{"total": 16}] * 2)

    def test_results_are_saved_under_each_name(self):
        reports = self.lines("same.pbtxt", "in", "--save", "out/{}.npz")
        self.assertEqual([np.load(self.folder / report["saved"])["y"].item() for report in reports], [0, 1, 2])
        self.assertEqual(reports[0]["saved"], "out/in/a.png.npz")
        self.assert_refused(["run", "same.pbtxt", "in", "--save", "all.npz"], "{}")
        self.assert_refused(["run", "same.pbtxt", "in", "--save", "in/out/{}.png"], "read as inputs")

    def test_an_empty_folder_is_refused(self):
        (self.folder / "empty").mkdir()
        self.assert_refused(["run", "same.pbtxt", "empty"], "no files")

    def test_progress_is_shown_on_a_terminal_only(self):
        self.output("run", "same.pbtxt", "in")
        screen, terminal = os.openpty()
        with os.fdopen(screen, "rb", 0) as shown, os.fdopen(terminal, "wb") as stderr:
            subprocess.run(
                [THAW, "run", "same.pbtxt", "in"], cwd=self.folder, stdout=subprocess.PIPE, stderr=stderr, check=True
            )
            self.assertIn(b"] 1 of 3", shown.read(4096))
