"""ops: graphs that are fed the bytes of a file. Run with TensorFlow 2 and Pillow."""

import io
import wave

from common import graph_case, main, np, tf

from PIL import Image

ops = tf.raw_ops


def picture(g, mode, file_format, **options):
    """The bytes of a file of noise, whose rows need no padding and whose last byte NumPy will not strip."""
    image = Image.fromarray(g.ints([g.int(9, 19), 4 * g.int(3, 5), 4], 1, 255, "uint8"))
    file = io.BytesIO()
    (image.convert("RGB").quantize(9) if mode == "P" else image.convert(mode)).save(file, file_format, **options)
    return file.getvalue()


@graph_case
def decode_jpeg(g):
    """DecodeJpeg of subsampled, progressive, grey and CMYK files. The default is the fast DCT."""
    files = [picture(g, "RGB", "JPEG"), picture(g, "RGB", "JPEG", progressive=True, subsampling=1)]
    contents = g.given("contents", *files, picture(g, "L", "JPEG"))
    g.out(
        default=ops.DecodeJpeg(contents=contents),
        accurate=ops.DecodeJpeg(contents=contents, channels=3, dct_method="INTEGER_ACCURATE"),
        grey=ops.DecodeJpeg(contents=contents, channels=1),
        blocky=ops.DecodeJpeg(contents=contents, fancy_upscaling=False),
        halved=ops.DecodeJpeg(contents=contents, ratio=2),
        cmyk=ops.DecodeJpeg(contents=picture(g, "CMYK", "JPEG")),
    )


@graph_case
def decode_png(g):
    """DecodePng of every colour type to every number of channels, at 8 and 16 bits."""
    deep = g.session.run(tf.io.encode_png(g.ints([5, 7, 3], 0, 65535, "uint16")))
    files = [picture(g, mode, "PNG") for mode in ("RGB", "RGBA", "L", "LA", "1", "P")]
    contents = g.given("contents", deep, *files, picture(g, "P", "PNG", transparency=2))
    for channels in (0, 1, 3, 4):
        for dtype in (tf.uint8, tf.uint16):
            decoded = ops.DecodePng(contents=contents, channels=channels, dtype=dtype)
            g.out(**{"%s_%d" % (dtype.name, channels): decoded})


@graph_case
def decode_image(g):
    """DecodeImage tells the format from the content, and so does DecodeJpeg, as a retrained Inception relies on."""
    contents = g.given("contents", picture(g, "RGB", "JPEG"), picture(g, "RGB", "PNG"), picture(g, "RGB", "BMP"))
    g.out(
        **{dtype.name: ops.DecodeImage(contents=contents, dtype=dtype) for dtype in (tf.uint8, tf.uint16, tf.float32)}
    )
    photo = ops.DecodeJpeg(contents=g.given("photo", picture(g, "RGB", "JPEG"), picture(g, "RGBA", "PNG")), channels=3)
    batch = ops.ResizeBilinear(images=tf.expand_dims(tf.cast(photo, tf.float32), 0), size=[11, 11])
    g.out(prepared=(batch - 128) / 128, bmp=ops.DecodeBmp(contents=picture(g, "RGBA", "BMP")))


@graph_case
def decode_wav(g):
    """DecodeWav crops or pads the samples, and drops or repeats channels."""

    def recording(samples, channels, rate):
        file = io.BytesIO()
        with wave.open(file, "wb") as writer:
            writer.setparams((channels, 2, rate, 0, "NONE", ""))
            writer.writeframes((g.ints([samples, channels], -32768, 32767, "<i2") | 256).tobytes())
        return file.getvalue()

    contents = g.given("contents", recording(g.int(20, 30), 1, 16000), recording(g.int(50, 60), 3, 8000))
    g.fetch(
        *ops.DecodeWav(contents=contents), *ops.DecodeWav(contents=contents, desired_channels=2, desired_samples=40)
    )


@graph_case
def decode_raw(g):
    """DecodeRaw in both byte orders."""
    strings = g.given("strings", *(np.array([row.tobytes() for row in g.ints([n, 8], 1, 99, "uint8")]) for n in (2, 3)))
    for dtype in (tf.uint8, tf.int16, tf.float16, tf.float32, tf.int64):
        for order, little in (("little", True), ("big", False)):
            g.out(**{"%s_%s" % (dtype.name, order): ops.DecodeRaw(bytes=strings, out_type=dtype, little_endian=little)})


if __name__ == "__main__":
    main(__doc__)
