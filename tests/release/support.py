"""What the Python tests share. It uses nothing from the other folders of tests, which are free to change."""

import json
import os
import struct
import subprocess
import tempfile
import unittest
import zlib
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
MODELS = HERE / "models"
A, B = np.float32([[5, 1, 4]]), np.float32([[2, 2, 2]])
PICTURE = np.arange(2 * 4 * 3, dtype="f4").reshape(1, 2, 4, 3) * 5
LIMITS = dict(nodes=1000, nesting=9, tensor_bytes=2**20, memory_bytes=2**30, folding=1000, loop_steps=10)

NUMBER, NULL = (int, float), type(None)
# The keys of each JSON object, with the types of their values.
OVERVIEW = dict(
    format=str,
    tensorflow_version=(str, NULL),
    signatures=dict,
    inputs=list,
    outputs=list,
    parameters=int,
    flops=(*NUMBER, NULL),
    ops=dict,
    unsupported=dict,
    refusal=(str, NULL),
)
VERDICT = dict(
    agrees=bool, node=(str, NULL), error=(*NUMBER, NULL), detail=str, tolerance=NUMBER, compared=int, constants=list
)


def png(pixels):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBB3x", pixels.shape[1], pixels.shape[0], 8, 2)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels.astype("u1")))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


class ReleaseTest(unittest.TestCase):
    """Each test works in a folder of its own, where `models` leads to the models."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(scratch.name)
        Path("models").symlink_to(MODELS)

    def assert_array(self, actual, expected):
        self.assertEqual(np.shape(actual), np.shape(expected))
        np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-4)

    def assert_has(self, actual, **entries):
        """Further keys are allowed."""
        self.assertEqual({key: actual[key] for key in entries}, entries)

    def assert_types(self, actual, types):
        for key, kind in types.items():
            self.assertIsInstance(actual[key], kind, key)


class CommandTest(ReleaseTest):
    """The variable THAW names the command."""

    def setUp(self):
        super().setUp()
        np.save("a.npy", A)
        np.save("b.npy", B)
        np.save("one.npy", np.float32(1))
        np.savez("both.npz", a=A, b=B)
        Path("picture.png").write_bytes(png(PICTURE[0]))

    def thaw(self, line, status=0, stdin=""):
        """What it prints on standard output."""
        words = [os.environ["THAW"], *line.split()]
        done = subprocess.run(words, input=stdin, capture_output=True, text=True, timeout=300)
        self.assertEqual(done.returncode, status, f"{line}: {done.stderr}")
        return done.stdout

    def report(self, line, status=0):
        return json.loads(self.thaw(line + " --json", status))

    def outputs(self, line):
        return self.report("run " + line)["outputs"]
