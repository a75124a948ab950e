"""What a user does with an installed thaw, in a folder outside the checkout."""

import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
# The C and C++ runtimes, which a process has once, and the hooks that the compiler leaves in every library.
RUNTIMES = {"libc", "libdl", "libgcc_s", "libm", "libpthread", "librt", "libstdc++"}
OF_THE_RUNTIMES = re.compile(r".*@(GLIBC|GLIBCXX|CXXABI|GCC)_|_ITM_|__gmon_start__")


class Outside(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copytree(CHECKOUT / "examples/upscale", self.folder, dirs_exist_ok=True)
        shutil.copytree(CHECKOUT / "examples/project", self.folder / "project")

    def call(self, *command, status=0, **options):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **options)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout if status == 0 else done.stderr

    def check_command(self, command):
        self.call(command, "run", "upscale.pb", "astronaut.png", "--save", "large.png")
        self.assertEqual((self.folder / "large.png").read_bytes()[16:24], (512).to_bytes(4, "big") * 2)

    def check_program(self, program):
        self.assertRegex(self.call(program), r"768 values; one is 12[6-9]\n")
        self.assertIn("absent.pb", self.call(program, "absent.pb", status=1))

    def check_project(self, setting):
        self.call("cmake", "-S", "project", "-B", "built", "-G", "Ninja", setting)
        self.call("cmake", "--build", "built")
        self.check_program("built/upscale")

    def check_package(self, requirement):
        self.call(sys.executable, "-m", "venv", "venv")
        self.call("venv/bin/pip", "install", "--quiet", "--no-compile", requirement)
        script = "import numpy, thaw; print(thaw.load('upscale.pb')(numpy.ones((1, 8, 8, 3))).shape)"
        self.assertEqual(self.call("venv/bin/python", "-c", script), "(1, 16, 16, 3)\n")
        self.check_command("venv/bin/thaw")
        (extension,) = self.folder.glob("venv/lib/*/site-packages/thaw/_native*.so")
        self.check_libraries_are_private(extension, extension.parents[1] / "thaw_tf.libs", ".thaw_tf")

    def check_libraries_are_private(self, binary, folder, suffix):
        """Apart from the runtimes and Python, they offer and ask for no name that another package could have."""
        links = [line.split() for line in self.call("ldd", binary).splitlines() if "=>" in line]
        inner = {Path(path).resolve() for name, _, path, *_ in links if name.split(".")[0] not in RUNTIMES}
        self.assertEqual(inner, set(folder.resolve().iterdir()))
        self.assertEqual([library for library in inner if "-thaw" not in library.name], [])

        table = self.call("nm", "--dynamic", "--portability", *inner)
        table += self.call("nm", "--dynamic", "--portability", "--undefined-only", binary)
        # Type A is the name of a symbol version.
        names = re.findall(r"^(\S+) [^A] ", table, re.MULTILINE)
        self.assertIn(f"_ZN3re23RE2D1Ev{suffix}", names)
        foreign = {name for name in names if not name.split("@")[0].endswith(suffix)}
        self.assertEqual({name for name in foreign if not OF_THE_RUNTIMES.match(name) and "Py" not in name[:3]}, set())
