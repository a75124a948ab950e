"""Writes seeds for the fuzzer of the fast tokenizers into a folder: the models that the conformance cases feed."""

import sys
from pathlib import Path

import numpy as np

CASES = Path(__file__).resolve().parents[1] / "conformance/cases/ops"


def splitting_words(model):
    """A model that is built to split words has every Chinese character, and so is too large to change with profit."""
    model = bytearray(model)
    root = int.from_bytes(model[:4], "little")
    fields = root - int.from_bytes(model[root : root + 4], "little", signed=True) + 4
    splits_words, has_pieces = (slice(fields + 2 * number, fields + 2 * number + 2) for number in (10, 11))
    model[splits_words] = model[has_pieces]
    return model


if __name__ == "__main__":
    seeds = {}
    for file in CASES.glob("text_fast_*/in*.npz"):
        with np.load(file) as feeds:
            seeds.update({f"{name[:-2]}_{file.stem}": feeds[name].tobytes() for name in feeds if "_model" in name})
    seeds["line_model_in0"] = seeds["line_model_in1"] = splitting_words(seeds["word_model_in0"])
    for name, content in seeds.items():
        (Path(sys.argv[1]) / name).write_bytes(content)
