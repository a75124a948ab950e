"""Makes the Python package's command use each library that it bundles or compiles in, within the calling process."""

import hashlib
import sys
from pathlib import Path

from outside import CHECKOUT

sys.path += [str(CHECKOUT / "tests/conformance"), str(CHECKOUT / "tests/fuzz")]

import casekit
from check_cases import model_arguments
from checkpoint_seeds import as_snappy, block_at, varint, varints

# Each needs fmt and cpuinfo, and minizip and zlib for its arrays.
CASES = {
    "RE2": "keras3_text_vectorization",
    "RE2's rewrites": "string_edits",
    "FarmHash": "string_splits",
    "binary protobuf": "parse_examples",
    "text protobuf": "text_model",
    "libjpeg": "decode_jpeg",
    "libpng": "decode_png",
    "KISS FFT": "fft_variants",
    "Highway": "conv2d_common_shapes",
}
UPSCALE = CHECKOUT / "examples/upscale"


def command(*words):
    from thaw import _native  # Not before the caller has chosen the order of imports.

    assert _native.run_command([str(word).encode() for word in ("thaw", *words)]) == 0, words


def check_case(name, **changes):
    folder = CHECKOUT / "tests/conformance/cases/ops" / name
    case = casekit.read_case(folder) | changes
    run = case["runs"][0]
    outputs = [f"--output={output}" for output in case["outputs"]]
    command("run", *model_arguments(folder, case), *outputs, "--inputs", folder / run["inputs"], "--save=o.npz")
    fault = casekit.judge(case, casekit.read_tensors(folder / run["expected"]), casekit.read_tensors("o.npz"))
    assert fault is None, f"{name}: {fault}"


def masked_crc32c(data):
    state = 0xFFFFFFFF
    for byte in data:
        state ^= byte
        for _ in range(8):
            state = state >> 1 ^ 0x82F63B78 * (state & 1)
    state ^= 0xFFFFFFFF
    return (((state >> 15 | state << 17) + 0xA282EAD8) % 2**32).to_bytes(4, "little")


def check_snappy():
    """Only early releases of TensorFlow wrote it, so a checkpoint gets a compressed copy of its index block."""
    source = CHECKOUT / "tests/conformance/cases/ops/tf1_checkpoint"
    table = (source / "model.ckpt.index").read_bytes()
    block = as_snappy(block_at(table, varints(table[-48:], 2)[-1]))
    footer = (b"\0\0" + varint(len(table)) + varint(len(block) - 1)).ljust(40, b"\0") + table[-8:]
    Path("packed.index").write_bytes(table + block + masked_crc32c(block) + footer)
    Path("packed.data-00000-of-00001").write_bytes((source / "model.ckpt.data-00000-of-00001").read_bytes())
    check_case(source.name, checkpoint=Path("packed").resolve())


def use():
    """Checks what has an expected value, and gives a digest of the files that have none."""
    for name in CASES.values():
        check_case(name)
    check_snappy()
    # The writers: pugixml, FlatBuffers and libpng.
    models = ["m.xml", "m.tflite", "m.onnx"]
    for model in models:
        command("convert", UPSCALE / "upscale.pb", model, "--shape=picture=1,8,8,3")
    command("run", UPSCALE / "upscale.pb", UPSCALE / "astronaut.png", "--threads=1", "--save=p.png")
    return hashlib.sha256(b"".join(Path(file).read_bytes() for file in [*models, "p.png"])).hexdigest()
