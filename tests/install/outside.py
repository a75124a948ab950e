"""What a user does with an installed thaw, in a folder outside the checkout."""

import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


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
