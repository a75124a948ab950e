"""Write the files that the io tests read, with NumPy as the independent writer."""

from pathlib import Path

import numpy as np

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
