"""Train the demo model, a 2x super-resolution net, and write it frozen beside a picture that it never saw.

    pip install tensorflow-cpu==2.19 scikit-image
    python examples/upscale/train.py

The pictures are scikit-image's, all in the public domain or CC0. Training takes a few minutes on one core.
"""

from pathlib import Path

import keras
import numpy as np
import numpy.typing as npt
import tensorflow as tf
from PIL import Image
from skimage import data, metrics
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

Pixels = npt.NDArray[np.uint8]
Floats = npt.NDArray[np.float32]

HERE = Path(__file__).parent
TRAINING_PICTURES = ("coffee", "chelsea", "rocket", "camera", "brick", "grass", "text", "coins")
STEPS = 2500
BATCH = 8
PATCH = 32


def resized(picture: Pixels, factor: float) -> Pixels:
    height, width = picture.shape[:2]
    size = (int(width * factor), int(height * factor))
    return np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.BICUBIC))


def training_pairs() -> list[tuple[Pixels, Pixels]]:
    """Each picture halved and whole, at two scales."""
    pairs = []
    for name in TRAINING_PICTURES:
        original = np.asarray(Image.fromarray(getattr(data, name)()).convert("RGB"))
        for picture in (original, resized(original, 0.75)):
            even = picture[: picture.shape[0] // 2 * 2, : picture.shape[1] // 2 * 2]
            pairs.append((resized(even, 0.5), even))
    return pairs


def draw_patches(pairs: list[tuple[Pixels, Pixels]], rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Random crops, turned and with their colours shuffled."""
    smalls, larges = [], []
    for index in rng.integers(len(pairs), size=BATCH):
        small, large = pairs[index]
        y, x = (rng.integers(size - PATCH + 1) for size in small.shape[:2])
        turns, colours = int(rng.integers(4)), rng.permutation(3)
        smalls.append(np.rot90(small[y : y + PATCH, x : x + PATCH, colours], turns))
        larges.append(np.rot90(large[2 * y : 2 * (y + PATCH), 2 * x : 2 * (x + PATCH), colours], turns))
    return np.array(smalls, np.float32), np.array(larges, np.float32)


def build() -> keras.Model:
    """The last layer starts as bicubic interpolation, so that training has only the difference to learn."""
    picture = keras.Input((None, None, 3))
    centred = keras.layers.Rescaling(1 / 255, -0.5)(picture)
    features = keras.layers.Conv2D(32, 5, padding="same", activation="relu")(centred)
    features = keras.layers.Conv2D(21, 3, padding="same", activation="relu")(features)
    enlarge = keras.layers.Conv2DTranspose(3, 8, strides=2, padding="same")
    model = keras.Model(picture, enlarge(keras.layers.Concatenate()([centred, features])))

    taps = np.array([-3, -9, 29, 111, 111, 29, -9, -3]) / 128
    kernel = np.zeros(enlarge.kernel.shape, np.float32)
    kernel[..., :3] = np.outer(taps, taps)[:, :, None, None] * np.eye(3)
    enlarge.set_weights([kernel, np.zeros(3)])
    return model


def train(model: keras.Model) -> None:
    rate = keras.optimizers.schedules.CosineDecay(0.0, STEPS, warmup_target=2e-3, warmup_steps=100)
    model.compile(keras.optimizers.Adam(rate), "mse", jit_compile=False)
    pairs, rng = training_pairs(), np.random.default_rng(0)
    for _ in range(STEPS):
        small, large = draw_patches(pairs, rng)
        model.train_on_batch(small, large / 255 - 0.5)

    # The targets were centred; from here on the last layer gives 0 to 255.
    kernel, bias = model.layers[-1].get_weights()
    model.layers[-1].set_weights([kernel * 255, (bias + 0.5) * 255])


def freeze(model: keras.Model) -> bytes:
    function = tf.function(lambda picture: {"upscaled": model(picture)})
    traced = function.get_concrete_function(tf.TensorSpec((None, None, None, 3), name="picture"))
    graph = convert_variables_to_constants_v2(traced).graph.as_graph_def()
    next(node for node in graph.node if node.name == "Identity").name = "upscaled"
    return bytes(graph.SerializeToString(deterministic=True))


def main() -> None:
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    keras.utils.set_random_seed(0)
    model = build()
    train(model)
    (HERE / "upscale.pb").write_bytes(freeze(model))

    original = data.astronaut()
    small = resized(original, 0.5)
    Image.fromarray(small).save(HERE / "astronaut.png", optimize=True)
    upscaled = np.asarray(model(small[None].astype(np.float32)))[0].round().clip(0, 255).astype(np.uint8)
    for name, picture in (("bicubic", resized(small, 2)), ("model", upscaled)):
        print(f"{name}: {metrics.peak_signal_noise_ratio(original, picture):.2f} dB")


if __name__ == "__main__":
    main()
