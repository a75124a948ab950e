"""The options and the JSON that need an OpenCL device."""

import unittest

import numpy as np
from support import PICTURE, CommandTest


class OpenCL(CommandTest):
    def test_device_and_precision(self):
        np.savez("feeds.npz", picture=PICTURE)
        line = "models/doubler.pb --inputs feeds.npz --precision f16"
        self.assertIn("opencl:0", self.thaw("devices").split())
        self.assert_array(self.outputs(f"{line} --device opencl")["doubled"], 2 * PICTURE)
        self.assert_has(self.report(f"verify {line} --device opencl:0"), agrees=True, tolerance=3e-2)
        report = self.report(f"bench {line} --device opencl --seconds 0 --profile")
        self.assertGreater(report["peak_device_mb"], 0)
        self.assertIn("opencl", [step["device"] for step in report["profile"]])


if __name__ == "__main__":
    unittest.main()
