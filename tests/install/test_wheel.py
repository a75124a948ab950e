"""The wheel that WHEEL names, in a new virtual environment."""

import os
import unittest

from outside import Outside

# What manylinux takes every system to have.
SYSTEM = {"libc", "libdl", "libgcc_s", "libm", "libpthread", "libstdc++", "libz"}


class Wheel(Outside):
    def test_it_runs_and_brings_its_own_libraries(self):
        self.check_package(os.environ["WHEEL"])
        (extension,) = self.folder.glob("venv/lib/*/site-packages/thaw/_native*.so")
        links = [line.split() for line in self.call("ldd", extension).splitlines() if "=>" in line]
        outer = {name.split(".")[0] for name, _, path, *_ in links if not path.startswith(str(self.folder))}
        self.assertLessEqual(outer, SYSTEM)
        self.assertTrue(extension.with_name("py.typed").exists())


if __name__ == "__main__":
    unittest.main()
