"""Writes a seed for the SentencePiece fuzzer into a folder: a unigram model, and its pieces as each other kind."""

import sys
from pathlib import Path

CASE = Path(__file__).resolve().parents[1] / "conformance/cases/ops/text_sentencepiece"

if __name__ == "__main__":
    model = (CASE / "unigram.model").read_bytes()
    for kind in (1, 2, 3, 4):
        # What is appended to a message is merged into it. This sets trainer_spec.model_type.
        (Path(sys.argv[1]) / f"{kind}.model").write_bytes(model + bytes([0x12, 2, 0x18, kind]))
