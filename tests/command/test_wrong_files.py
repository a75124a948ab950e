"""The wrong file is named for what it is, with the way out, and a bomb is refused with 2 GB of address space."""

import gzip
import io
import os
import pickle
import shutil
import struct
import tarfile
import zipfile
import zlib

import numpy as np
from graphs import op
from support import CASES, DEMO, PICTURES, ROOT, CommandTest, cap_memory, convolution, placeholder

FAILED_DOWNLOADS = {
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n",
    "HTML page": b"\n\n\n<!DOCTYPE html>\n<html lang='en'>",
    "raw file": b"\xef\xbb\xbf<!-- signed out -->\r\n<HTML><head>",
    "is empty": b"",
}


def zipped(entries, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    return content.getvalue()


def npy_header(count):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "|u1", "fortran_order": False, "shape": (count,)})
    return header.getvalue()


def bomb(start, megabytes, listings=1, claimed=None):
    """An archive whose one entry is `start` and then zeros. It may be listed many times, and lie about its size."""
    packer = zlib.compressobj(wbits=-15)
    first, megabyte = (packer.compress(part) + packer.flush(zlib.Z_FULL_FLUSH) for part in (start, bytes(1 << 20)))
    data = first + megabyte * megabytes + packer.flush()
    fields = struct.pack("<HHH8xIIH2x", 20, 0, 8, len(data), claimed or len(start) + (megabytes << 20), 5)
    entry = b"PK\3\4" + fields + b"a.npy" + data
    directory = (b"PK\1\2\0\0" + fields + bytes(14) + b"a.npy") * listings
    count = min(listings, 0xFFFF)
    return entry + directory + struct.pack("<4s4xHHII2x", b"PK\5\6", count, count, len(directory), len(entry))


class WrongFileTest(CommandTest):
    def assert_named(self, content, words, *causes, name="wrong"):
        self.write(name, content)
        with self.subTest(words=words, causes=causes):
            self.assert_refused(["run", *words], name, *causes, preexec_fn=cap_memory)


class Models(WrongFileTest):
    def test_other_formats(self):
        tar = io.BytesIO()
        with tarfile.open(fileobj=tar, mode="w") as archive:
            archive.add(DEMO, "model.pb")
        for extension in ("onnx", "tflite", "xml"):
            self.output("convert", "model.pbtxt", f"model.{extension}")
        for content, *causes in (
            ((self.folder / "model.onnx").read_bytes(), "ONNX", "converted from"),
            ((self.folder / "model.tflite").read_bytes(), "TFLite", "converted from"),
            ((self.folder / "model.xml").read_bytes(), "OpenVINO"),
            (b"\x89HDF\r\n\x1a\n" + bytes(100), "HDF5", "damaged"),
            (zipped({"config.json": '{"class_name": "Sequ', "model.weights.h5": "0"}), "JSON is truncated"),
            ("backend: tensorflow\nclass_name: Sequential\n", "YAML", "JSON"),
            (zipped({"archive/data.pkl": "0"}), "PyTorch"),
            (pickle.dumps(0x1950A86A20F9469CFC6C, 2), "PyTorch"),
            (pickle.dumps({"weights": [1]}), "pickle"),
            (zipped({"model/saved_model.pb": "0", "input.npy": "0"}), "zip archive", "Unpack"),
            (zipped({"a.npy": "0"}), ".npz"),
            (tar.getvalue(), "tar archive", "Unpack"),
            (gzip.compress(tar.getvalue()), ".tar.gz", "Unpack"),
            (bytes(5000), "unfinished download"),
            ("item { id: 1 name: 'cat' }", "label map"),
            ("404: Not Found", "no TensorFlow graph", "'404'"),
        ):
            self.assert_named(content, ["wrong"], *causes)

    def test_truncations(self):
        saved_model = next(CASES.glob("ops/*/saved_model/saved_model.pb"))
        for file in (DEMO, saved_model, CASES / "ops/tf1_checkpoint/model.ckpt.meta", self.folder / "model.pbtxt"):
            content = file.read_bytes()
            for size in (1, 20, len(content) // 2 + 1, len(content) - 3):
                self.assert_named(content[:size], ["wrong"], "truncated")

    def test_failed_downloads_in_every_role(self):
        self.write_identity([-1, 3])
        for cause, content in FAILED_DOWNLOADS.items():
            self.assert_named(content, ["wrong"], cause)
            self.assert_named(content, ["same.pbtxt", "wrong"], cause)
            for option in ("--config", "--labels", "--inputs"):
                self.assert_named(
                    content, ["same.pbtxt", *(["a.npy"] * (option != "--inputs")), option, "wrong"], cause
                )

    def test_failed_downloads_of_variables(self):
        case = CASES / "ops/tf1_checkpoint"
        for name in ("model.ckpt.index", "model.ckpt.data-00000-of-00001"):
            shutil.copytree(case, self.folder, dirs_exist_ok=True)
            for cause, content in {**FAILED_DOWNLOADS, "truncated": (case / name).read_bytes()[:10]}.items():
                self.assert_named(content, ["model.ckpt.meta", "in0.npz"], cause, name=name)
        self.assert_named(b"\x89HDF\r\n\x1a\n", ["model.ckpt.meta", "in0.npz", "--checkpoint", "wrong"], "HDF5")

    def test_devices_and_folders(self):
        self.write_identity([-1, 3])
        for words in (
            [],
            ["same.pbtxt"],
            *(["same.pbtxt", "a.npy", option] for option in ("--config", "--labels", "--inputs", "--list")),
        ):
            self.assert_refused(["run", *words, "/dev/zero"], "/dev/zero: this is a device", preexec_fn=cap_memory)
        for words in (["--input", "x=."], ["--inputs", "."], ["a.npy", "--labels", "."], ["--list", "."]):
            self.assert_refused(["run", "same.pbtxt", *words], "this is a folder")
        self.assert_named(npy_header(0), ["same.pbtxt", "--list", "wrong"], "no list of files")

    def test_a_pipe_in_a_folder_is_not_waited_for(self):
        self.write_identity([-1, 3])
        (self.folder / "many").mkdir()
        os.mkfifo(self.folder / "many/saved_model.pb")
        shutil.copy(self.folder / "a.npy", self.folder / "many")
        self.assert_refused(["run", "many"], "no saved_model.pb")
        self.assertEqual(len(self.output("run", "same.pbtxt", "many").splitlines()), 1)


class Inputs(WrongFileTest):
    def test_a_pickled_array(self):
        pickled = (ROOT / "tests/unit/io/data/pickled.npy").read_bytes()
        self.assert_named(pickled, ["model.pbtxt", "wrong", "b.npy"], "pickled", "numeric")
        self.assert_named(zipped({"a.npy": pickled}), ["model.pbtxt", "wrong"], "'a'", "pickled")

    def test_a_mistyped_name_gets_the_nearest(self):
        np.savez(self.folder / "typo.npz", gapp=self.a)
        for words in (
            ["run", "--output", "gapp"],
            ["run", "--input", "gapp=a.npy"],
            ["run", "--inputs", "typo.npz"],
            ["bench", "--shape", "gapp=1,3"],
            ["verify", "--expected", "typo.npz"],
            ["inspect", "--input", "gapp:0"],
            ["convert", "out.onnx", "--output", "gapp"],
        ):
            self.assert_refused([words[0], "model.pbtxt", *words[1:]], "nearest names are 'gap'")

    def test_channels_first(self):
        for declared, fed in (([1, 8, 8, 3], (1, 3, 8, 8)), ([1, 8, 8, 3], (3, 8, 8)), ([-1] * 4, (1, 3, 8, 8))):
            self.write("conv.pbtxt", placeholder("x", declared) + convolution("layer", "x", np.ones((1, 1, 3, 2))))
            np.save(self.folder / "x.npy", np.zeros(fed, "f4"))
            self.assert_refused(["run", "conv.pbtxt", "x.npy"], "channels-first", "transpose")


class Bombs(WrongFileTest):
    def test_zip_bombs(self):
        honest = bomb(npy_header(4000 << 20), 4000)
        self.assert_named(honest, ["wrong"], "zip archive")
        for content, cause in (
            (honest, "zip bomb"),
            (bomb(npy_header(3), 1000), "goes on after its array"),
            (bomb(b"\x93NUMPY\2\0" + struct.pack("<I", 1000 << 20), 1000), "header is corrupt"),
            (bomb(npy_header(1 << 20), 1, listings=5000), "entries overlap"),
            (bomb(npy_header(1000 << 20), 1, claimed=1001 << 20), "its size"),
            (bomb(npy_header(4000 << 20), 4000, claimed=200), "truncated"),
            (bomb(npy_header(1000 << 20).replace(b"|u1", b"|S1"), 1000), "tensor_bytes"),
            (zipped(dict.fromkeys(map(str, range(100_001)), ""), zipfile.ZIP_STORED), "over 100000 entries"),
        ):
            self.assert_named(content, ["model.pbtxt", "--inputs", "wrong"], cause)

    def test_pictures_that_claim_too_many_pixels(self):
        self.write_identity([1, -1, -1, 3])
        png, bmp = bytearray((PICTURES / "deep.png").read_bytes()), bytearray((PICTURES / "ramp.bmp").read_bytes())
        struct.pack_into(">II", png, 16, 100_000, 100_000)
        struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
        struct.pack_into("<ii", bmp, 18, 100_000, -100_000)
        for content in (png, bmp):
            self.assert_named(content, ["same.pbtxt", "wrong"], "100000 by 100000 pixels is too large")
        # A JPEG has 16 bits for each side.
        for name, frame in (("ramp.jpg", b"\xff\xc0"), ("progressive.jpg", b"\xff\xc2")):
            jpeg = bytearray((PICTURES / name).read_bytes())
            for side, cause in ((65_000, "65000 by 65000 pixels is too large"), (65_535, "65500 pixels")):
                struct.pack_into(">HH", jpeg, jpeg.index(frame) + 5, side, side)
                self.assert_named(jpeg, ["same.pbtxt", "wrong"], cause)

    def test_a_jpeg_of_endless_scans(self):
        self.write_identity([1, -1, -1, 3])
        jpeg = (PICTURES / "progressive.jpg").read_bytes()
        last_scan = jpeg[jpeg.rindex(b"\xff\xda") : -2]
        self.assert_named(jpeg[:-2] + last_scan * 1000 + jpeg[-2:], ["same.pbtxt", "wrong"], "over 100 scans")

    def test_a_config_that_asks_for_endless_anchors(self):
        many = "tensor { dtype: DT_FLOAT tensor_shape { dim { size: 100000 } } float_val: 2 }"
        config = placeholder("x", [1, 4, 4, 3]) + op("y", "PriorBox", "x", "x", min_size=many, aspect_ratio=2.0)
        self.assert_named(config, ["wrong", "--config", DEMO], "'min_size' has over 1000 numbers")

    def test_an_empty_output_that_would_be_endless_as_json(self):
        self.write_identity([-1, -1])
        np.save(self.folder / "x.npy", np.zeros((10**9, 0), "f4"))
        self.assert_refused(["run", "same.pbtxt", "x.npy", "--json"], "too large for JSON", preexec_fn=cap_memory)
