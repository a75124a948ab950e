"""A build on a system that lacks what it needs stops at once, and says how to install it."""

import os
import shutil
import sys
import unittest

from outside import CHECKOUT, Outside


def command_for(*groups):
    rows = [line.split() for line in (CHECKOUT / "scripts/packages.txt").read_text().splitlines()]
    packages = dict.fromkeys(row[1] for row in rows if row and row[0] in groups)
    return f"apt-get update && apt-get install -y {' '.join(packages)}\n"


class Missing(Outside):
    def hiding(self, *kinds):
        """CMake's options to look for these kinds of file in an empty folder alone."""
        return [f"-DCMAKE_FIND_ROOT_PATH={self.folder}", *(f"-DCMAKE_FIND_ROOT_PATH_MODE_{k}=ONLY" for k in kinds)]

    def configure(self, *options, **environment):
        command = ["cmake", "-S", CHECKOUT, "-B", "built", "-G", "Ninja", "-DTHAW_TESTS=OFF", *options]
        return self.call(*command, f"-DCMAKE_MAKE_PROGRAM={shutil.which('ninja')}", status=1, env=environment)

    def check_names(self, said, *names):
        last_error = said.rpartition("CMake Error")[2]
        listed = " ".join(last_error.split()).partition("cannot be built without: ")[2].partition(". On Debian")[0]
        self.assertLessEqual(set(names), set(listed.split(", ")), said)

    def test_pip_names_every_library_and_the_command(self):
        self.call(sys.executable, "-m", "venv", "venv")
        options = " ".join([*self.hiding("INCLUDE", "LIBRARY", "PACKAGE"), f"-DPython_INCLUDE_DIR={self.folder}"])
        environment = os.environ | {"CMAKE_ARGS": options, "PKG_CONFIG_LIBDIR": str(self.folder)}
        said = self.call("venv/bin/pip", "install", CHECKOUT, status=1, env=environment)
        libraries = "CLI11 farmhash flatbuffers fmt hwy JPEG kissfft libcpuinfo minizip nlohmann_json PNG protobuf"
        self.check_names(said, *libraries.split(), "pugixml", "re2", "Snappy", "stb", "Python's headers")
        self.assertIn(command_for("build", "wheel"), said)

    def test_a_missing_compiler(self):
        said = self.configure(*self.hiding("PROGRAM"), PATH=os.environ["PATH"])
        self.check_names(said, "a C++ compiler")
        self.assertIn(command_for("build"), said)

    def test_missing_tools(self):
        compilers = [f"-DCMAKE_C_COMPILER={shutil.which('cc')}", f"-DCMAKE_CXX_COMPILER={shutil.which('c++')}"]
        said = self.configure(*self.hiding("PROGRAM"), *compilers, PATH=os.environ["PATH"])
        self.check_names(said, "flatc", "pkg-config", "protoc")
        self.assertIn(command_for("build"), said)


if __name__ == "__main__":
    unittest.main()
