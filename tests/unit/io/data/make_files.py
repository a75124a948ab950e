"""Write the files that the io tests read, with NumPy and Pillow as the independent writers."""

from pathlib import Path

import numpy as np
from PIL import Image

HERE = Path(__file__).parent

counting = np.arange(24).reshape(2, 3, 4)
np.savez_compressed(
    HERE / "arrays.npz",
    **{
        "scope/plain:0": counting.astype("f4"),
        "fortran": np.asfortranarray(counting.astype("f4")),
        "big_endian": counting.astype(">f4"),
        "big_endian_complex": np.array([1 + 2j], ">c8"),
        "bytes": np.array([b"a", b"", b"b\0c"]),
        "binary": np.array(b"a\0b\0\0"),
        "unicode": np.array(["\u00e9t\u00e9", "\u20ac", "\U0001f600"], ">U4"),
        "empty": np.zeros((0, 3), "i8"),
        "cl\u00e9": np.array(True),
    },
)
with open(HERE / "version3.npy", "wb") as file:
    np.lib.format.write_array(file, counting.astype("f4"), version=(3, 0))
np.save(HERE / "pickled.npy", np.array([{}], object))

# Red is 8 * x, green is 16 * y and blue is 100.
y, x = np.mgrid[:13, :21]
ramp = Image.fromarray(np.dstack([8 * x, 16 * y, 100 + 0 * x]).astype("u1"))
ramp.save(HERE / "ramp.bmp")
ramp.save(HERE / "ramp.jpg", quality=98, subsampling=0)
ramp.save(HERE / "progressive.jpg", quality=98, subsampling=0, progressive=True)
ramp.convert("CMYK").save(HERE / "cmyk.jpg", quality=98)
Image.fromarray(np.array([[0x1234, 0xFF00]], "u2")).save(HERE / "deep.png")
indexed = Image.new("P", (2, 1))
indexed.putpalette([1, 2, 3, 4, 5, 6])
indexed.putdata([0, 1])
indexed.save(HERE / "palette.png", transparency=0)
