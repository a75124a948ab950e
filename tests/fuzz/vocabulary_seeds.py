"""Writes seeds for the fuzzer of vocabularies and ragged variants into a folder."""

import struct
import sys
from pathlib import Path

FLOAT32, STRING = 0, 15


def variant(dtype, *values):
    numbers = [struct.pack(f"<{len(each)}q", *each) for each in ([dtype, 1], [0, 0, 2], [2])]
    return b"".join(struct.pack("<q", len(piece)) + piece for piece in [*numbers, *values])


if __name__ == "__main__":
    seeds = [b"the\t7\t0.5\r\ncat\t-2\t1e3\n", b"a\nb\na", variant(FLOAT32, bytes(8)), variant(STRING, b"a", b"bc")]
    for number, content in enumerate(seeds):
        (Path(sys.argv[1]) / str(number)).write_bytes(content)
