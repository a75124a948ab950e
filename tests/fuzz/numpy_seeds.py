"""Writes seeds for the NumPy fuzzer into a folder: small archives of the tests, also compressed, and their arrays."""

import sys
import zipfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
LARGEST_SEED = 3 << 10

if __name__ == "__main__":
    target = Path(sys.argv[1])
    data = TESTS / "unit/io/data"
    archives = [data / "arrays.npz", *sorted(TESTS.glob("conformance/cases/*/*/in0.npz"))]
    arrays = [file.read_bytes() for file in data.glob("*.npy")]
    for number, file in enumerate(file for file in archives if file.stat().st_size <= LARGEST_SEED):
        with zipfile.ZipFile(file) as archive:
            entries = {name: archive.read(name) for name in archive.namelist()}
        arrays += entries.values()
        for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            with zipfile.ZipFile(target / f"{number}-{method}.npz", "w", method) as copy:
                for name, content in entries.items():
                    with copy.open(name, "w", force_zip64=number % 2 == 0) as entry:
                        entry.write(content)
    for number, content in enumerate(array for array in arrays if len(array) <= LARGEST_SEED):
        (target / f"{number}.npy").write_bytes(content)
