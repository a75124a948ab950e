"""Run the command on an OpenCL device, and where there is none. The variable THAW names the command.

The file's name keeps it out of the other command tests, which also run for a build without OpenCL.
"""

import json
import os
import unittest

import numpy as np
from test_command import DEMO, CommandTest

FEEDS = ["model.pbtxt", "a.npy", "b.npy"]


class OpenCL(CommandTest):
    def assert_unavailable(self, cause, **variables):
        environment = os.environ | variables
        self.assert_refused(["run", *FEEDS, "--device", "opencl"], cause, env=environment)
        listed = self.thaw("devices", env=environment)
        self.assertEqual(listed.returncode, 0)
        self.assertIn(cause, listed.stdout)
        self.assertEqual(self.thaw("run", *FEEDS, env=environment).returncode, 0)

    def test_each_listed_name_runs(self):
        names = [line.split()[0] for line in self.output("devices").splitlines()]
        self.assertEqual(names[:3], ["cpu", "reference", "opencl:0"])
        for name in names:
            np.testing.assert_array_equal(self.results(*FEEDS, "--device", name)["out"], [[3, 0, 2]])

    def test_a_wrong_device_number_is_refused(self):
        self.assert_refused(["run", *FEEDS, "--device", "opencl:99"], "no device opencl:99", "thaw devices")
        for name in ("opencl:", "opencl:-1", "opencl:1x", "opencl:" + "9" * 30):
            self.assert_refused(["run", *FEEDS, "--device", name], "opencl:N", status=2)

    def test_without_a_platform_only_opencl_is_refused(self):
        self.assert_unavailable("no OpenCL platform is installed", OCL_ICD_VENDORS=str(self.folder))

    def test_without_a_loader_only_opencl_is_refused(self):
        for name in ("libOpenCL.so.1", "libOpenCL.so"):
            self.write(name, "found before the system's, and no library")
        self.assert_unavailable("the OpenCL loader cannot be opened", LD_LIBRARY_PATH=str(self.folder))

    def test_an_idle_device_is_reported(self):
        self.write_identity([1, 3])
        done = self.thaw("run", "same.pbtxt", "a.npy", "--device", "opencl")
        self.assertEqual(done.returncode, 0)
        self.assertIn("all run on the CPU", done.stderr)

    def test_the_profile_says_where_each_op_ran(self):
        words = ["bench", DEMO, "--shape", "picture=1,16,16,3", "--device", "opencl", "--seconds", "0", "--profile"]
        self.assertIn("Layer (opencl)", self.output(*words))
        report = json.loads(self.output(*words, "--json"))
        self.assertGreater(report["peak_device_mb"], 0)
        crossings = [step["op"] for step in report["profile"] if step["op"].endswith("load")]
        self.assertCountEqual(crossings, ["Upload", "Download"])
        self.assertEqual({step["device"] for step in report["profile"] if step["op"] == "Layer"}, {"opencl"})


if __name__ == "__main__":
    unittest.main()
