"""Writes seeds for the config fuzzer into a folder: the cases' text graphs, graphs of OpenCV's ops, and labels."""

import re
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(TESTS / "command"))
from graphs import filled, ints, op  # noqa: E402

WEIGHTS = ["flatten", "batch_norm_text", "lstm"]  # As in config.cc.
LARGEST_SEED = 16 << 10

PICTURE = op("x", "Placeholder", shape="shape { dim { size: 1 } dim { size: 4 } dim { size: 4 } dim { size: 4 } }")
SIZE = ints("size", [2, 2], dtype="DT_INT32")


def layer(name, source, outputs, **attributes):
    return (
        filled(f"{name}/w", [1, 1, 4, outputs], 0.5)
        + filled(f"{name}/b", [outputs], 0.1)
        + op(f"{name}/conv", "Conv2D", source, f"{name}/w", strides=[1, 1, 1, 1], padding="SAME", **attributes)
        + op(name, "BiasAdd", f"{name}/conv", f"{name}/b")
    )


def detector(**sizes):
    limits = {"top_k": 10, "keep_top_k": 5, "nms_threshold": 0.5, "confidence_threshold": 0.01}
    classes = {"num_classes": 2, "background_label_id": 0, "share_location": True, "code_type": "CENTER_SIZE"}
    return (
        layer("offsets", "x", 4, loc_pred_transposed=True)
        + layer("scores", "x", 2)
        + op("priors", "PriorBox", "scores", "x", variance="list { f: [0.1, 0.1, 0.2, 0.2] }", clip=False, **sizes)
        + op("flat", "Flatten", "offsets")
        + op("found", "DetectionOutput", "flat", "scores", "priors", **classes, **limits)
    )


def dialect():
    yield detector(min_size=2, aspect_ratio="list { f: 1 }", step=1.0, offset=0.5)
    yield detector(width=2.0, height=3.0) + SIZE + op("crops", "CropAndResize", "x", "found", "size")
    yield ints("factor", 2) + op("y", "ResizeBilinear", "x", "factor", "factor", align_corners=True)
    yield ints("shape", [0, -1, 2]) + op("rows", "Reshape", "x", "shape") + op("y", "Softmax", "rows", axis=2)
    yield (
        ints("axes", [3])
        + filled("w", [4], 2.0)
        + op("unit", "L2Normalize", "x", "axes")
        + op("y", "Mul", "unit", "w", axis=3)
    )
    spread = SIZE + filled("pads", [2, 2], 0, dtype="DT_INT32") + op("spread", "SpaceToBatchND", "x", "size", "pads")
    yield spread + layer("dilated", "spread", 2) + op("y", "BatchToSpaceND", "dilated", "size", "pads")


def seeds():
    cases = TESTS / "conformance/cases"
    for number, name in enumerate(WEIGHTS):
        yield f"#{number}\n" + re.sub(r"\n *", " ", (cases / "layers" / name / "graph.pbtxt").read_text())
    for nodes in dialect():
        yield "#0\n" + PICTURE + nodes
    for file in sorted(cases.rglob("*model.pbtxt")):
        yield re.sub(r"\n *", " ", file.read_text())
    yield op("x", "Placeholder", dtype="DT_FLOAT") + op("y", "Relu", "x")
    yield 'item { id: 1 name: "/m/01" display_name: "crème" }\nitem { id: 2 name: "dog" keypoints { id: 0 } }\n'
    yield "cat\r\n\r\n# pets\r\ndog 🐕\r\n"


if __name__ == "__main__":
    for number, seed in enumerate(seeds()):
        for encoding in ["utf-8"] if len(seed) > 300 else ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]:
            Path(sys.argv[1], f"{number}-{encoding}").write_bytes(seed[:LARGEST_SEED].encode(encoding))
