"""The ways of installing that compile the whole library, which takes too long for CI."""

import unittest

from outside import CHECKOUT, Outside


class FromSource(Outside):
    def test_pip_installs_from_git(self):
        self.check_package(f"git+file://{CHECKOUT}")

    def test_a_project_includes_the_source(self):
        self.check_project(f"-DTHAW_SOURCE={CHECKOUT}")


if __name__ == "__main__":
    unittest.main()
