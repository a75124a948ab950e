"""Names from a model stay text wherever they are written, and never choose a path."""

import json
import os
import shutil
import subprocess
import unittest
import zipfile
from pathlib import PurePosixPath, PureWindowsPath
from xml.etree import ElementTree

import numpy as np
from graphs import filled, op
from support import THAW, CommandTest, placeholder

MARKUP = [b'"] evil [label="', b"<script>&amp;]]>", b"a\\N\\", b"$(touch x)'`"]
PATHS = [b"../../up", b"/tmp/absolute", b"a/../../b", b"..\\..\\up", b"C:/drive"]
CONTROLS = [
    b"\x1b[2J\x07",
    b"x\nforged\rline",
    "\x9b31m".encode(),
    "\u202egnp.exe\u2066".encode(),
    b"n\0ul",
    b"\xff",
    b"\xfe",
]
HOSTILE = MARKUP + PATHS + CONTROLS


def spelled(name):
    return "".join(f"\\{byte:03o}" for byte in name)


class Names(CommandTest):
    def write_model(self, outputs, inner=()):
        """The output at place i is i + 1 times the input. The inner nodes lie on the way."""
        text, last = placeholder("in", [1, 3]), "in"
        for name in inner:
            text, last = text + op(spelled(name), "Tanh", last), spelled(name)
        for place, name in enumerate(outputs):
            text += filled(f"k{place}", [], place + 1.0) + op(spelled(name), "Mul", last, f"k{place}")
        self.write("odd.pbtxt", text)

    def assert_text(self, content):
        text = content.decode()
        self.assertEqual([letter for letter in text if not letter.isprintable() and letter not in "\n\t"], [])
        self.assertNotIn("\nforged", text)
        return text

    def printed(self, *words, status=0):
        done = subprocess.run([THAW, *words], cwd=self.folder, capture_output=True, timeout=120)
        self.assertEqual(done.returncode, status, done.stderr)
        return self.assert_text(done.stdout + done.stderr)

    def test_terminal(self):
        self.write_model(HOSTILE)
        for words in (["run", "a.npy"], ["inspect"], ["bench", "--seconds", "0", "--profile"]):
            self.assertIn(r"x\x0aforged\x0dline", self.printed(words[0], "odd.pbtxt", *words[1:]))
        for name in CONTROLS:
            self.write("odd.pbtxt", placeholder("in", [1, 3]) + op(spelled(name), "No" + spelled(name), "in"))
            self.assertIn("does not support", self.printed("run", "odd.pbtxt", "a.npy", status=1))
            self.printed("inspect", "odd.pbtxt")

    def test_strings_and_labels_in_the_terminal(self):
        self.write_identity([-1], "DT_STRING")
        np.save(self.folder / "words.npy", CONTROLS)
        self.assertIn(r"\x1b[2J", self.printed("run", "same.pbtxt", "words.npy"))
        self.write("labels.txt", f"item {{ id: 0 name: '{spelled(b''.join(CONTROLS))}' }}")
        self.assertIn(r"\x1b[2J", self.printed("run", "model.pbtxt", "a.npy", "b.npy", "--labels", "labels.txt"))

    def test_the_suggested_command_can_be_pasted(self):
        names = [name for name in HOSTILE if b"\0" not in name]
        self.write_model(names)
        line = self.printed("inspect", "odd.pbtxt").splitlines()[-1].replace("thaw run", r"printf '%s\0'")
        words = subprocess.run(["bash", "-c", line], cwd=self.folder, capture_output=True).stdout.split(b"\0")
        self.assertEqual(sorted(word.removesuffix(b":0") for word in words[4::2]), sorted(names))

    def test_json(self):
        self.write_model(HOSTILE)
        outputs = json.loads(self.printed("run", "odd.pbtxt", "a.npy", "--json"))["outputs"]
        self.assertEqual(len(outputs), len(HOSTILE))
        names = {name.replace(b"\0", rb"\x00").decode(errors="backslashreplace") for name in HOSTILE}
        self.assertLessEqual(names, set(outputs))
        for words in (["inspect"], ["bench", "--seconds", "0", "--profile"]):
            self.assertIn("<script>", str(json.loads(self.printed(words[0], "odd.pbtxt", *words[1:], "--json"))))

    def test_npz(self):
        ordinary = ["a/b", "y", "été 50%", "a..b/..c"]
        names = [name.encode() for name in ordinary] + HOSTILE
        self.write_model(names)
        results = self.results("odd.pbtxt", "a.npy")
        self.assertEqual(sorted(value[0, 1] for value in results.values()), list(range(1, len(names) + 1)))
        self.assertEqual([results[name][0, 1] for name in [*ordinary, "%2E%2E/%2E%2E/up"]], [1, 2, 3, 4, 9])
        with zipfile.ZipFile(self.folder / "out.npz") as archive:
            for entry in archive.namelist():
                self.assert_text(entry.encode())
                for path in (PurePosixPath(entry), PureWindowsPath(entry)):
                    self.assertFalse(path.anchor or ".." in path.parts, entry)
        self.assertEqual(list(self.results("odd.pbtxt", "a.npy", "--output", "a/b:0")), ["a/b:0"])

    def test_what_an_npz_cannot_keep(self):
        for names, cause in (([b"n" * 70_000], "too long"), ([b"/a", b"%2Fa"], "would both be saved")):
            self.write_model(names)
            self.assert_refused(["run", "odd.pbtxt", "a.npy", "--save", "out.npz"], cause)

    def test_dot(self):
        self.write_model(MARKUP, PATHS + CONTROLS)
        self.printed("inspect", "odd.pbtxt", "--graph", "graph.dot")
        self.assertIn(r"\"] evil [label=\"", self.assert_text((self.folder / "graph.dot").read_bytes()))

    @unittest.skipUnless(shutil.which("dot"), "Graphviz is not installed")
    def test_svg(self):
        self.write_model(MARKUP, PATHS + CONTROLS)
        self.printed("inspect", "odd.pbtxt", "--graph", "graph.svg")
        drawing = ElementTree.parse(self.folder / "graph.svg")
        self.assertLessEqual({name.decode() for name in MARKUP}, {text.text for text in drawing.iterfind(".//{*}text")})
        self.assertIsNone(drawing.find(".//{*}script"))

    def test_converted_files(self):
        self.write_model(MARKUP[:2] + PATHS[:3], CONTROLS)
        before = set(self.files())
        for name in ("out.xml", "out.onnx", "out.tflite"):
            self.printed("convert", "odd.pbtxt", name)
            for hostile in CONTROLS[:-2]:
                self.assertNotIn(hostile, (self.folder / name).read_bytes())
        self.assertEqual(
            {file.name for file in set(self.files()) - before}, {"out.xml", "out.bin", "out.onnx", "out.tflite"}
        )
        ports = {port.get("names") for port in ElementTree.parse(self.folder / "out.xml").iter("port")}
        self.assertLessEqual({name.decode() for name in MARKUP[:2] + PATHS[:3]}, ports)
        self.write_model([b"\xff"])
        self.assert_refused(["convert", "odd.pbtxt", "out.onnx"], r"'\xff' is not text")

    def test_a_path_in_a_graph_is_never_opened(self):
        """Whoever opened the pipe would wait for ever."""
        os.mkfifo(self.folder / "pipe")
        path = filled("path", [], str(self.folder / "pipe"), dtype="DT_STRING")
        name = filled("name", [1], "v", dtype="DT_STRING")
        table = op("table", "HashTableV2", key_dtype="DT_STRING", value_dtype="DT_INT64")
        fill = op("fill", "InitializeTableFromTextFileV2", "table", "path", key_index=-2, value_index=-1)
        for nodes, cause in (
            (op("y", "ReadFile", "path"), "may not touch files"),
            (name + op("y", "RestoreV2", "path", "name", "name", dtypes="list { type: DT_FLOAT }"), "RestoreV2"),
            (table + fill + op("y", "LookupTableSizeV2", "table"), "table"),
        ):
            self.write("odd.pbtxt", path + nodes)
            self.assert_refused(["run", "odd.pbtxt", "--output", "y"], cause)
