"""Writes seeds for the HDF5 fuzzer into a folder: the cases that store a model in each way, and the refused files."""

import shutil
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]

if __name__ == "__main__":
    cases = TESTS / "conformance/cases/keras"
    files = [*cases.glob("hdf5_*/*.h5"), *cases.glob("dense_*/*.h5"), *(TESTS / "unit/keras/data").glob("*.h5")]
    for number, file in enumerate(sorted(files)):
        shutil.copyfile(file, Path(sys.argv[1]) / f"{number}.h5")
