"""`cmake --install`. BUILD names the build folder, and CXX the compiler."""

import os
import re
import shlex
import unittest

from outside import Outside

PUBLIC = re.compile(
    r"thaw::(Model|Module|Session|Tensor)::[\w~=]+[(\[]|thaw::(convert|to_string)\(|typeinfo .*for thaw::Error$"
)


class Install(Outside):
    def setUp(self):
        super().setUp()
        self.call("cmake", "--install", os.environ["BUILD"], "--strip", "--prefix", self.folder / "first")
        self.prefix = (self.folder / "first").rename(self.folder / "moved")
        (self.library,) = self.prefix.rglob("libthaw.so")

    def test_the_command_runs(self):
        self.check_command(self.prefix / "bin/thaw")

    def test_cmake_finds_the_library(self):
        self.check_project(f"-DCMAKE_PREFIX_PATH={self.prefix}")

    def test_pkg_config_finds_the_library(self):
        search = os.environ | {"PKG_CONFIG_PATH": str(self.library.with_name("pkgconfig"))}
        flags = shlex.split(self.call("pkg-config", "--cflags", "--libs", "thaw", env=search))
        flags += shlex.split(os.environ.get("LDFLAGS", ""))
        self.call(os.environ["CXX"], "-std=c++20", "project/main.cc", *flags, f"-Wl,-rpath,{self.library.parent}")
        self.check_program("./a.out")

    def test_the_library_is_small_and_exports_the_public_api_alone(self):
        self.assertLess(self.library.stat().st_size, 12e6)
        symbols = self.call("nm", "--dynamic", "--demangle", "--defined-only", "--just-symbols", self.library)
        self.assertIn("thaw::convert(thaw::Model", symbols)
        self.assertEqual([symbol for symbol in symbols.splitlines() if not PUBLIC.match(symbol)], [])


if __name__ == "__main__":
    unittest.main()
