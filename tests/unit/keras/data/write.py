"""Writes the HDF5 files of this folder, with h5py. Each has the weights of one layer, `scale`: [2, 3], unless they lie
somewhere that thaw must not look."""

from pathlib import Path

import h5py
import numpy as np

WAYS = {
    "plain": lambda group: group.create_dataset("w", data=np.float32([2, 3])),
    "external_link": lambda group: group.update(w=h5py.ExternalLink("plain.h5", "/scale/w")),
    "soft_link": lambda group: group.update(w=h5py.SoftLink("/scale")),
    "external_storage": lambda group: group.create_dataset("w", (2,), "f4", external=[("plain.h5", 0, 8)]),
    "virtual": lambda group: group.create_virtual_dataset("w", h5py.VirtualLayout((2,), "f4")),
    "unwritten": lambda group: group.create_dataset("w", (2,), "f4"),
    "bomb": lambda group: group.create_dataset(
        "w", (1 << 32,), "f4", chunks=(1 << 18,), compression="gzip"
    ).write_direct(np.ones(1, "f4"), dest_sel=np.s_[:1]),
}

for name, store in WAYS.items():
    with h5py.File(Path(__file__).parent / f"{name}.h5", "w", libver="v108" if name != "virtual" else "v110") as file:
        file.attrs["layer_names"] = np.array([b"scale"])
        file.create_group("scale").attrs["weight_names"] = np.array([b"w"])
        store(file["scale"])
