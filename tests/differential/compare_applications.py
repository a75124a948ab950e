#!/usr/bin/env python3
"""Compare thaw with Keras on the smallest network of each family in keras.applications, with random weights.

tf_keras saves each as .h5, and Keras 3 as .keras. It needs the packages of the conformance generators.
"""

import argparse
import fnmatch
import os
import subprocess
import sys
import tempfile
from pathlib import Path

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0", CUDA_VISIBLE_DEVICES="-1")
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "conformance"))

import casekit
import keras
import numpy as np
import tf_keras

NETWORKS = ["ConvNeXtTiny", "DenseNet121", "EfficientNetB0", "EfficientNetV2B0", "InceptionResNetV2", "InceptionV3"]
NETWORKS += ["MobileNet", "MobileNetV2", "MobileNetV3Small", "NASNetMobile", "RegNetX002", "RegNetY002", "ResNet50"]
NETWORKS += ["ResNet50V2", "ResNetRS50", "VGG16", "Xception"]
WRITERS = {"model.h5": tf_keras, "model.keras": keras}
SIDE = 96


def network(writer, name):
    make = getattr(writer.applications, name)
    return make(weights=None, input_shape=(SIDE, SIDE, 3), classes=20, classifier_activation=None)


def in_float64(writer, name, model, x):
    policy = writer.mixed_precision.set_global_policy
    policy("float64")
    wide = network(writer, name)
    policy("float32")
    wide.set_weights(model.get_weights())
    return np.asarray(wide(x, training=False), np.float32)


def build(writer, name, rng):
    """A fresh network's signal dies out or explodes, so its weights are drawn and scaled to keep it alive."""
    writer.utils.set_random_seed(0)
    model = network(writer, name)
    for weight in model.trainable_weights:
        shape = tuple(weight.shape)
        if len(shape) > 1:
            weight.assign(rng.standard_normal(shape, np.float32) * np.float32(np.sqrt(2 / np.prod(shape[:-1]))))
        elif any(word in weight.name for word in ("bias", "beta")):
            weight.assign(rng.uniform(-0.2, 0.2, shape).astype(np.float32))
        else:
            weight.assign(rng.uniform(0.3, 0.7, shape).astype(np.float32))
    norms = [layer for layer in model.layers if isinstance(layer, writer.layers.BatchNormalization)]
    for layer in norms:
        layer.momentum = 0.0
    if norms:
        model(pictures(rng, 8), training=True)
    return model


def pictures(rng, count):
    """Coarse blocks, since noise alone pools to the same features for every picture."""
    blocks = rng.uniform(0, 200, (count, 3, 3, 3)).repeat(SIDE // 3, 1).repeat(SIDE // 3, 2)
    return (blocks + rng.uniform(0, 55, blocks.shape)).astype(np.float32)


def compare(thaw, writer, name, path):
    """Gives what is wrong, if anything, and the largest error."""
    rng = np.random.default_rng(0)
    model = build(writer, name, rng)
    x = pictures(rng, 2)
    want = np.asarray(model(x, training=False))
    if not np.abs(want[0] - want[1]).max() > 0.01 * np.abs(want).max():
        return "the outputs hardly depend on the input", None
    model.save(path)
    np.save(path.with_name("in.npy"), x)
    words = [thaw, "run", path, path.with_name("in.npy"), "--save", path.with_name("out.npz")]
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode:
        return done.stderr.strip(), None
    (got,) = casekit.read_tensors(path.with_name("out.npz")).values()
    # A deep random network magnifies rounding, Keras's too. Its float64 result tells whose error it is.
    if casekit.judge({}, {"y": want}, {"y": got}):
        print(f"{name} as {path.name} differs from Keras in float32, so it is compared with Keras in float64")
        want = in_float64(writer, name, model, x)
    return casekit.judge({}, {"y": want}, {"y": got}), np.abs(got - want).max() / np.abs(want).max()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--thaw", default="build/thaw")
    parser.add_argument("--only", default="*", metavar="GLOB")
    options = parser.parse_args()
    failed = False
    for name in fnmatch.filter(NETWORKS, options.only):
        for file, writer in WRITERS.items():
            if not hasattr(writer.applications, name):
                continue
            with tempfile.TemporaryDirectory() as scratch:
                fault, error = compare(options.thaw, writer, name, Path(scratch) / file)
            print(f"{name} as {file}: {fault or f'right, to {error:.1e} of the largest output'}", flush=True)
            failed |= fault is not None
            writer.backend.clear_session()
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
