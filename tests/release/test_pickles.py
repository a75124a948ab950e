"""What each release pickled opens, and runs as it did. write_pickles.py says what each file holds."""

import pickle
import unittest

import numpy as np
import thaw
from support import HERE, PICTURE, ReleaseTest

# For each model, a feed and its result.
RUNS = dict(
    frozen_file=(PICTURE, 2 * PICTURE),
    frozen_bytes=(PICTURE, 2 * PICTURE),
    config_file=(PICTURE, -2 * PICTURE),
    config_bytes=(PICTURE, -2 * PICTURE),
    config_file_for_bytes=(PICTURE, -2 * PICTURE),
    saved_model=([2], [6]),
    signature=([2], [5]),
    tags=([2], [1]),
    checkpoint=(1, 11),
    checkpoint_for_bytes=(1, 11),
    meta_graph=(1, 11),
    cut=([[-1, 1]], [[0, 1]]),
    limits=(-1, -1),
    custom_kernel=([1, 2], [3, 6]),
    custom_op=([1, 3], 8),
    assets=(PICTURE, 2 * PICTURE),
)
RUNS |= {f"protocol_{protocol}": RUNS["custom_op"] for protocol in range(6)}


class Pickles(ReleaseTest):
    def opened(self, name):
        """What each release wrote under this name."""
        found = [pickle.loads(file.read_bytes()) for file in sorted(HERE.glob(f"pickles/*/{name}.pickle"))]
        self.assertTrue(found)
        return found

    def test_each_model_runs_and_is_pickled_again(self):
        for name, (feed, result) in RUNS.items():
            with self.subTest(name):
                for model in self.opened(name):
                    self.assertIsInstance(model, thaw.Model)
                    self.assert_array(pickle.loads(pickle.dumps(model))(feed), result)
                    self.assert_array(model(feed), result)

    def test_names_and_shapes_are_kept(self):
        for model in self.opened("cut"):
            ends = [(tensor.name, tensor.shape) for tensor in model.inputs + model.outputs]
            self.assertEqual(ends, [("gap", (None, 2)), ("out:0", (None, 2))])

    def test_limits_are_kept(self):
        for model in self.opened("limits"):
            self.assertRaisesRegex(thaw.Error, r"loop_steps\D+10\b", model, 1)

    def test_ranges_are_kept(self):
        feeds = {"picture": PICTURE}
        fresh = thaw.load("models/separable.pbtxt", ranges=HERE / "ranges/1.json").session(precision="int8").run(feeds)
        for model in self.opened("ranges"):
            self.assert_array(model.session(precision="int8").run(feeds)["last"], fresh["last"])

    def test_a_signature_gives_a_dict(self):
        for signature in self.opened("one_signature"):
            (result,) = signature([2]).values()
            self.assert_array(result, [5])

    def test_records(self):
        for tensor, error in self.opened("records"):
            self.assertEqual(tensor, thaw.TensorInfo("gap", np.dtype("f4"), (None, 2)))
            self.assertIsInstance(error, thaw.Error)
            self.assertEqual(error.args, ("cause",))


if __name__ == "__main__":
    unittest.main()
