"""Writes seeds for the checkpoint fuzzer into a folder, from the checkpoints of the tests. It has the format."""

import sys
from pathlib import Path

from model_seeds import varint

TESTS = Path(__file__).resolve().parents[1]
GAP = b"<|>"
LARGEST_SEED = 6 << 10


def varints(data, count):
    """The numbers at the front, and the rest."""
    numbers = []
    for _ in range(count):
        size = next(at for at, byte in enumerate(data) if byte < 128) + 1
        numbers.append(sum((byte & 127) << 7 * at for at, byte in enumerate(data[:size])))
        data = data[size:]
    return *numbers, data


def block_at(table, handle):
    """With the byte that tells its compression."""
    offset, size, _ = varints(handle, 2)
    return table[offset : offset + size + 1]


def entries(block):
    rest, key = block[: -5 - 4 * int.from_bytes(block[-5:-1], "little")], b""
    while rest:
        shared, own, size, rest = varints(rest, 3)
        key = key[:shared] + rest[:own]
        yield key, rest[own : own + size]
        rest = rest[own + size :]


def as_snappy(block):
    plain = block[:-1]
    return varint(len(plain)) + b"\xf4" + (len(plain) - 1).to_bytes(2, "little") + plain + b"\1"


def seeds_of(file):
    table = file.read_bytes()
    index = block_at(table, varints(table[-48:], 2)[-1])
    blocks = [block_at(table, handle) for _, handle in entries(index)]
    parts = [part for block in blocks for entry in entries(block) for part in entry]
    if file.suffix == ".index":
        yield b"2" + GAP.join([min(file.parent.glob(file.stem + ".data-*")).read_bytes(), *parts])
    else:
        yield b"1" + GAP.join(parts)
    yield from (b"B" + blocks[0] + GAP + index, b"B" + as_snappy(blocks[0]), b"F" + table)


if __name__ == "__main__":
    files = [*TESTS.rglob("*.index"), *(TESTS / "unit/tensorflow/data").glob("v1*")]
    seeds = [seed for file in sorted(files) for seed in seeds_of(file) if len(seed) <= LARGEST_SEED]
    seeds.append(b'Smodel_checkpoint_path: "/home/b"\nall_model_checkpoint_paths: "C:\\\\runs\\\\a"\n')
    for number, seed in enumerate(seeds):
        Path(sys.argv[1], str(number)).write_bytes(seed)
