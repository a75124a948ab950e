"""Write the tables in src/text/unicode that utf8proc lacks, by asking TensorFlow and tensorflow-text."""

import textwrap
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow_text.python.ops.unicode_script_tokenizer import gen_unicode_script_tokenizer

FOLDER = Path(__file__).resolve().parents[1] / "src/text/unicode"
CODES = np.arange(0x110000, dtype=np.int32)
UNASSIGNED = 0x378


def write(file: str, note: str, entries: list[str]) -> None:
    lines = textwrap.wrap(" ".join(f"{{{entry}}}," for entry in entries), 120)
    (FOLDER / file).write_text("\n".join([f"// Written by scripts/{Path(__file__).name}. {note}", *lines]) + "\n")


def script_runs() -> list[str]:
    scripts = tf.strings.unicode_script(CODES).numpy()
    # tensorflow-text tells no script, but it leaves two characters in one token if it knows neither.
    pairs = np.stack([CODES, np.full_like(CODES, UNASSIGNED)], axis=1).ravel()
    tokens = gen_unicode_script_tokenizer.unicode_script_tokenize_with_offsets(
        pairs, np.arange(0, len(pairs) + 1, 2), keep_whitespace=True
    )
    is_new = (np.diff(tokens.output_outer_splits) == 1) & (scripts != scripts[UNASSIGNED])
    starts = np.flatnonzero(np.diff(2 * scripts + is_new, prepend=-1))
    return [f"0x{start:X},{scripts[start]}{',true' if is_new[start] else ''}" for start in starts]


def long_capitals() -> list[str]:
    capitals = tf.strings.upper(tf.strings.unicode_encode(CODES[:, None], "UTF-8"), "utf-8").numpy()
    return [
        f"0x{code:X},{{{','.join(f'0x{ord(part):X}' for part in capital)}}}"
        for code, capital in enumerate(map(bytes.decode, capitals))
        if len(capital) > 1
    ]


if __name__ == "__main__":
    write("scripts.inc", "Where each run of code points starts, and its script.", script_runs())
    write("long_capitals.inc", "Each letter, and its capital.", long_capitals())
