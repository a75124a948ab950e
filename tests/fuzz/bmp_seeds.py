"""Writes seeds for the BMP fuzzer into a folder: a file for each header, depth and compression."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "command"))

from test_picture_files import MASKS, PALETTE, RANDOM, RLE4, RLE8, RUNS, bmp, packed

if __name__ == "__main__":
    seeds = [bmp(5, 5, bits, RUNS[bits], 40, kind, PALETTE[:16]) for bits, kind in ((8, RLE8), (4, RLE4))]
    for header in (12, 16, 40, 56, 64, 108, 124):
        for bits in (1, 2, 4, 8, 16, 24, 32):
            pixels = packed(RANDOM.integers(0, 2**bits, (3, 5)), bits)
            seeds.append(bmp(5, 3, bits, pixels, header, palette=PALETTE[: 2**bits] if bits <= 8 else ()))
            if header >= 40 and bits in (16, 32):
                seeds.append(bmp(5, -3, bits, pixels, header, MASKS, masks=(0xF800, 0x7E0, 0x1F)))
    for number, content in enumerate(seeds):
        (Path(sys.argv[1]) / f"{number}.bmp").write_bytes(content)
