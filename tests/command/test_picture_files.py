"""Each variant of a picture format is fed as a viewer shows it."""

import json
import struct

import numpy as np
from graphs import op
from numpy.testing import assert_array_equal
from support import PICTURES, chunk, placeholder, png
from test_pictures import COLOURS, PictureTest, exif

RANDOM = np.random.default_rng(0)
PALETTE = RANDOM.integers(0, 256, (256, 3), "u1")
RLE8, RLE4, MASKS, MASKS_WITH_ALPHA = 1, 2, 3, 6


def bmp(width, height, bits, data, header=40, compression=0, palette=(), masks=(), gap=b""):
    if header == 12:
        info = struct.pack("<IHHHH", header, width, height, 1, bits)
    else:
        fields = (header, width, height, 1, bits, compression, len(data), len(palette) % 2**bits)
        info = struct.pack("<IiiHHII8xI4x", *fields)[:header] + struct.pack(f"<{len(masks)}I", *masks)
    table = b"".join(bytes(colour[::-1]) + b"\0" * (header != 12) for colour in palette)
    front = info.ljust(header, b"\0") + table + gap
    return b"BM" + struct.pack("<I4xI", 14 + len(front) + len(data), 14 + len(front)) + front + data


def packed(values, bits):
    """The rows from the bottom up, each padded to four bytes."""
    rows = values[::-1].astype("<u4")[..., None].view("u1")
    if bits < 8:
        rows = np.packbits(np.unpackbits(rows[..., :1], axis=2)[..., -bits:].reshape(len(rows), -1), axis=1)
    else:
        rows = rows[..., : bits // 8].reshape(len(rows), -1)
    return np.pad(rows, [(0, 0), (0, -rows.shape[1] % 4)]).tobytes()


# A run, stored indices with padding, a row that ends early, a move, a run beyond the row, and an early end.
RUNS = {
    8: bytes([2, 7, 0, 3, 1, 2, 3, 0, 0, 0, 1, 9, 0, 0, 0, 2, 2, 1, 4, 5, 0, 0, 0, 1]),
    4: bytes([2, 0x77, 0, 3, 0x12, 0x30, 0, 0, 1, 0x90, 0, 0, 0, 2, 2, 1, 4, 0x55, 0, 0, 0, 1]),
}
RUN_INDICES = np.array([[0] * 5, [0, 0, 5, 5, 5], [0] * 5, [9, 0, 0, 0, 0], [7, 7, 1, 2, 3]])


class FileTest(PictureTest):
    def shown(self, content, channels=3):
        self.write("picture", content)
        return self.fed([-1, -1, channels], file="picture", dtype="DT_UINT8")


class Bmp(FileTest):
    def test_palettes_under_each_header(self):
        for bits in (1, 2, 4, 8):
            indices = RANDOM.integers(0, 2**bits, (3, 11))
            for header in (12, 16, 40, 52, 56, 64, 108, 124):
                content = bmp(11, 3, bits, packed(indices, bits), header, palette=PALETTE[: 2**bits])
                assert_array_equal(self.shown(content), PALETTE[indices], f"{bits} bits, header of {header}")

    def test_a_short_palette_a_gap_and_rows_from_the_top(self):
        content = bmp(2, -2, 8, bytes([0, 1, 0, 0, 2, 200]), palette=PALETTE[:3], gap=b"\xff" * 1000)
        assert_array_equal(self.shown(content), [PALETTE[:2], [PALETTE[2], [0, 0, 0]]])

    def test_an_offset_that_leaves_out_the_palette(self):
        content = bytearray(bmp(2, 1, 1, b"\x40\0\0\0", palette=PALETTE[:2]))
        struct.pack_into("<I", content, 10, 54)
        assert_array_equal(self.shown(content), [PALETTE[:2]])

    def test_a_palette_from_white_to_black_as_grey(self):
        content = bmp(3, 1, 8, bytes([0, 55, 255, 0]), palette=[[255 - i] * 3 for i in range(256)])
        assert_array_equal(self.shown(content, 1), [[[255], [200], [0]]])
        assert_array_equal(self.shown(content, 2)[0, 1], [200, 255])

    def test_runs(self):
        for bits, compression in ((8, RLE8), (4, RLE4)):
            content = bmp(5, 5, bits, RUNS[bits], compression=compression, palette=PALETTE[:16])
            assert_array_equal(self.shown(content), PALETTE[RUN_INDICES])
        content = bmp(8, 1, 4, bytes([0, 5, 0x12, 0x34, 0x50, 0, 3, 0x67]), compression=RLE4, palette=PALETTE[:16])
        assert_array_equal(self.shown(content), [PALETTE[[1, 2, 3, 4, 5, 6, 7, 6]]])

    def test_bit_masks(self):
        bytewise = (0xFF0000, 0xFF00, 0xFF)
        for bits, header, compression, masks in (
            (16, 40, 0, (0x7C00, 0x3E0, 0x1F)),
            (24, 12, 0, bytewise),
            (32, 40, 0, bytewise),
            (32, 124, 0, bytewise),
            (16, 40, MASKS, (0xF800, 0x7E0, 0x1F)),
            (16, 56, MASKS, (0xF00, 0xF0, 0xF, 0xF000)),
            (32, 52, MASKS, (0xFF000000, 0xFF0000, 0xFF00)),
            (32, 108, MASKS, (0xFF, 0xFF00, 0xFF0000, 0xFF000000)),
            (32, 124, MASKS, (0x3FF00000, 0xFFC00, 0x3FF, 0xC0000000)),
            (32, 40, MASKS_WITH_ALPHA, (*bytewise, 0xFF000000)),
        ):
            values = RANDOM.integers(0, 2**bits, (3, 5))
            expected = np.full((3, 5, 4), 255)
            expected[..., : len(masks)] = (values[..., None] & masks) * 255 // masks
            content = bmp(5, 3, bits, packed(values, bits), header, compression, masks=masks if compression else ())
            assert_array_equal(self.shown(content, 4), expected, f"{bits} bits, header of {header}")
            assert_array_equal(self.shown(content), expected[..., :3])

    def test_other_variants_are_refused_by_name(self):
        self.write_identity([-1, -1, 3])
        for name, bits, header, compression in (
            ("JPEG", 0, 40, 4),
            ("PNG", 0, 124, 5),
            ("Huffman", 1, 64, 3),
            ("RLE24", 24, 64, 4),
            ("type 11", 32, 40, 11),
            ("64 bits", 64, 40, 0),
            ("RLE8 BMP of 24", 24, 40, RLE8),
            ("header of 200", 24, 200, 0),
            ("truncated", 8, 40, RLE8),
            ("truncated", 24, 40, 0),
        ):
            self.write("odd.bmp", bmp(2, 2, bits, bytes([1, 1]), header, compression))
            self.assert_refused(["run", "same.pbtxt", "odd.bmp"], name)

    def test_damage_is_read_or_refused(self):
        self.write_identity([2, 2, 4])
        wholes = [bmp(5, 5, 4, RUNS[4], compression=RLE4, palette=PALETTE[:4])]
        wholes += [bmp(3, 2, 16, bytes(16), 56, MASKS, masks=(0xF00, 0xF0, 0xF, 0xF000))]
        wholes += [bmp(9, 2, 1, bytes(8), 12, palette=PALETTE[:2])]
        contents = [whole[:size] for whole in wholes for size in range(2, len(whole))]
        for whole in wholes:
            contents += [whole[:i] + bytes([new]) + whole[i + 1 :] for i in range(len(whole)) for new in (0, 8, 128)]
        (self.folder / "damaged").mkdir()
        for number, content in enumerate(contents):
            self.write(f"damaged/{number}.bmp", content)
        done = self.thaw("run", "same.pbtxt", "damaged", "--limit", "tensor_bytes=1M")
        reports = [json.loads(line) for line in done.stdout.splitlines()]
        self.assertEqual((done.returncode, len(reports)), (1, len(contents)))
        self.assertTrue(any("outputs" in report for report in reports))

    def test_the_op_gives_indices_as_tensorflow_does(self):
        self.write("decode.pbtxt", placeholder("file", [], "DT_STRING") + op("y", "DecodeBmp", "file"))
        self.write("palette.bmp", bmp(2, 1, 8, bytes([1, 2, 0, 0]), palette=PALETTE))
        assert_array_equal(self.results("decode.pbtxt", "palette.bmp")["y"], [[[1], [2]]])


class PngAndJpeg(FileTest):
    def late(self, data):
        plain = png(COLOURS)
        return plain[:-12] + chunk(b"tEXt", b"Comment\0eXIf") + chunk(b"eXIf", data) + plain[-12:]

    def test_exif_before_or_after_the_pixels(self):
        turns = [(1, 0), (-1, 0), (1, 2), (-1, 2), (-1, 1), (1, 3), (-1, 3), (1, 1)]
        for orientation, (step, quarters) in enumerate(turns, 1):
            data = exif(orientation, "<>"[orientation % 2])
            for content in (png(COLOURS, data), self.late(data)):
                assert_array_equal(self.shown(content), np.rot90(COLOURS[:, ::step], quarters))

    def test_exif_as_other_writers_leave_it(self):
        as_long = b"MM" + struct.pack(">HIHHHIII", 42, 8, 1, 0x112, 4, 1, 6, 0)
        for content in (self.late(as_long), self.late(b"Exif\0\0" + exif(6)), self.late(exif(6))[:-12]):
            assert_array_equal(self.shown(content), np.rot90(COLOURS, 3))
        assert_array_equal(self.shown(png(COLOURS) + chunk(b"eXIf", exif(6))), COLOURS)

    def test_a_stated_gamma_does_not_change_grey(self):
        plain = png(np.uint8([[[255, 0, 0], [0, 0, 255]]]))
        for stated in (b"", chunk(b"sRGB", b"\0"), chunk(b"gAMA", struct.pack(">I", 45455))):
            assert_array_equal(self.shown(plain[:33] + stated + plain[33:], 1), [[[76], [29]]])

    def test_cmyk_as_grey(self):
        content = (PICTURES / "cmyk.jpg").read_bytes()
        np.testing.assert_allclose(self.shown(content, 1)[..., 0], self.shown(content) @ [0.299, 0.587, 0.114], atol=1)
