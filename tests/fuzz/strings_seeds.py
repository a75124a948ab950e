"""Writes seeds for the fuzzer of the string ops into a folder: the strings that their conformance cases feed."""

import sys
from pathlib import Path

import numpy as np

CASES = Path(__file__).resolve().parents[1] / "conformance/cases/ops"

if __name__ == "__main__":
    seeds = [b'1,0.5,"a""b"', b"QUJD-_8="]
    for case in ("decode_text", "text_normal_forms", "unicode_case", "unicode_encodings"):
        with np.load(CASES / case / "in0.npz") as feeds:
            seeds += [text for array in feeds.values() if array.dtype.kind == "S" for text in array.ravel()]
    for number, content in enumerate(seeds):
        (Path(sys.argv[1]) / str(number)).write_bytes(content)
