"""What the tests of the command share. The variable THAW names the command."""

import os
import resource
import struct
import subprocess
import tempfile
import unittest
import zlib
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
THAW = Path(os.environ.get("THAW", ROOT / "build/thaw")).resolve()
CASES = ROOT / "tests/conformance/cases"
DEMO = ROOT / "examples/upscale/upscale.pb"
PICTURES = ROOT / "tests/unit/media/data"


def cap_memory():
    if "THAW_SANITIZED" not in os.environ:  # A sanitizer reserves terabytes for itself.
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))


def placeholder(name, shape, dtype="DT_FLOAT"):
    dims = " ".join(f"dim {{ size: {size} }}" for size in shape)
    return f"""node {{ name: "{name}" op: "Placeholder" attr {{ key: "dtype" value {{ type: {dtype} }} }}
                       attr {{ key: "shape" value {{ shape {{ {dims} }} }} }} }}\n"""


def node(name, op, *inputs, dtype="DT_FLOAT"):
    reads = " ".join(f'input: "{source}"' for source in inputs)
    return f'node {{ name: "{name}" op: "{op}" {reads} attr {{ key: "T" value {{ type: {dtype} }} }} }}\n'


def constant(name, values):
    values = np.asarray(values, "f4")
    dims = " ".join(f"dim {{ size: {size} }}" for size in values.shape)
    tensor = f"dtype: DT_FLOAT tensor_shape {{ {dims} }} float_val: {values.ravel().tolist()}"
    return f"""node {{ name: "{name}" op: "Const" attr {{ key: "dtype" value {{ type: DT_FLOAT }} }}
                       attr {{ key: "value" value {{ tensor {{ {tensor} }} }} }} }}\n"""


def convolution(name, source, weights):
    return (
        constant(f"{name}/kernel", weights)
        + f"""node {{ name: "{name}/Conv2D" op: "Conv2D"
        input: "{source}" input: "{name}/kernel" attr {{ key: "padding" value {{ s: "SAME" }} }}
        attr {{ key: "strides" value {{ list {{ i: [1, 1, 1, 1] }} }} }} }}\n"""
    )


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(pixels, exif=b""):
    """`pixels` is [height, width, channels], of 8 or 16 bits."""
    height, width, channels = pixels.shape
    header = struct.pack(">IIBB3x", width, height, 8 * pixels.itemsize, (0, 4, 2, 6)[channels - 1])
    rows = b"".join(b"\0" + row.astype(row.dtype.newbyteorder(">")).tobytes() for row in pixels)
    chunks = chunk(b"IHDR", header) + (chunk(b"eXIf", exif) if exif else b"") + chunk(b"IDAT", zlib.compress(rows))
    return b"\x89PNG\r\n\x1a\n" + chunks + chunk(b"IEND", b"")


def png_size(file):
    return struct.unpack(">II", file.read_bytes()[16:24])


class CommandTest(unittest.TestCase):
    """Each test works in a folder of its own, with a model that computes relu(a - b) and arrays for a and b."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        inputs = placeholder("a", [-1, 3]) + placeholder("b", [-1, 3])
        self.write("model.pbtxt", inputs + node("gap", "Sub", "a", "b") + node("out", "Relu", "gap"))
        self.a, self.b = np.float32([[5, 1, 4]]), np.float32([[2, 2, 2]])
        np.save(self.folder / "a.npy", self.a)
        np.save(self.folder / "b.npy", self.b)

    def write(self, name, content):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def write_identity(self, shape, dtype="DT_FLOAT"):
        self.write("same.pbtxt", placeholder("x", shape, dtype) + node("y", "Identity", "x", dtype=dtype))

    def thaw(self, *words, **options):
        return subprocess.run([THAW, *words], cwd=self.folder, capture_output=True, text=True, timeout=120, **options)

    def output(self, *words):
        done = self.thaw(*words)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def results(self, *words):
        self.assertEqual(self.output("run", *words, "--save", "out.npz"), "")
        with np.load(self.folder / "out.npz") as archive:
            return dict(archive)

    def files(self):
        return {file: file.read_bytes() for file in self.folder.rglob("*") if file.is_file()}

    def assert_refused(self, words, *causes, status=1, **options):
        before = self.files()
        done = self.thaw(*words, **options)
        self.assertEqual((done.returncode, done.stdout), (status, ""), done.stderr)
        for cause in causes:
            self.assertIn(cause, done.stderr)
        self.assertEqual(self.files(), before)
