"""The wheel that WHEEL names, in a new virtual environment."""

import os
import re
import unittest
import zipfile

from outside import Outside


class Wheel(Outside):
    def test_it_runs_and_brings_its_own_libraries(self):
        self.check_package(os.environ["WHEEL"])
        (extension,) = self.folder.glob("venv/lib/*/site-packages/thaw/_native*.so")
        self.assertTrue(extension.with_name("py.typed").exists())
        self.assertEqual(
            self.call("nm", "--dynamic", "--defined-only", "--just-symbols", extension), "PyInit__native\n"
        )

    def test_it_is_small(self):
        self.assertLess(os.path.getsize(os.environ["WHEEL"]), 12e6)

    def test_it_has_the_licence_of_each_library_in_it(self):
        with zipfile.ZipFile(os.environ["WHEEL"]) as wheel:
            bundled = re.findall(r"^thaw_tf\.libs/(lib[a-z]+)", "\n".join(wheel.namelist()), re.MULTILINE)
            licences = {name: wheel.read(name) for name in wheel.namelist() if name.startswith("thaw/licenses/")}
        self.assertIn("libprotobuf", bundled)
        bundled[bundled.index("libz")] = "zlib"
        for library in [*bundled, "libcli11", "nanobind", "nlohmann-json", "robin_map"]:
            texts = [text for name, text in licences.items() if name.startswith(f"thaw/licenses/{library}")]
            self.assertTrue(any(b"Copyright" in text for text in texts), library)


if __name__ == "__main__":
    unittest.main()
