"""Run the command as a user would, on good and bad input."""

import json

import numpy as np
from support import DEMO, PICTURES, CommandTest, node, placeholder, png_size


class Run(CommandTest):
    def test_every_way_to_feed_gives_the_same(self):
        np.savez_compressed(self.folder / "all.npz", a=self.a, b=self.b)
        for feeds in (
            ["a.npy", "b.npy"],
            ["--input", "b=b.npy", "--input", "a:0=a.npy"],
            ["--input", "a=a.npy", "b.npy"],
            ["--inputs", "all.npz"],
            ["all.npz"],
        ):
            with self.subTest(feeds):
                self.assertEqual(self.results("model.pbtxt", *feeds)["out"].tolist(), [[3, 0, 2]])

    def test_results_are_keyed_as_spelled(self):
        results = self.results("model.pbtxt", "--output", "gap:0", "--output", "out", "a.npy", "b.npy")
        self.assertEqual(
            {key: value.tolist() for key, value in results.items()}, {"gap:0": [[3, -1, 2]], "out": [[3, 0, 2]]}
        )

    def test_feeding_an_inner_tensor_cuts_the_graph(self):
        results = self.results("model.pbtxt", "--input", "gap=b.npy", "--input", "a=a.npy", "--output", "out")
        self.assertEqual(results["out"].tolist(), [[2, 2, 2]])

    def test_summary(self):
        self.assertEqual(self.output("run", "model.pbtxt", "a.npy", "b.npy"), "out  float32[1,3]\n  3 0 2\n")
        np.save(self.folder / "a.npy", np.arange(15, dtype="f4").reshape(5, 3))
        summary = self.output("run", "model.pbtxt", "a.npy", "b.npy", "--output", "gap")
        self.assertIn("min -2, mean 5, max 12 at [4,2]", summary)

    def test_a_picture_is_rgb_0_to_255_channels_last(self):
        self.write_identity([-1, -1, -1, 3])
        pixels = self.results("same.pbtxt", PICTURES / "ramp.bmp")["y"]
        self.assertEqual((pixels.shape, pixels.dtype), ((1, 13, 21, 3), np.float32))
        self.assertEqual(pixels[0, 12, 20].tolist(), [160, 192, 100])
        self.output("run", "same.pbtxt", PICTURES / "ramp.bmp", "--save", "copy.png")
        np.testing.assert_array_equal(self.results("same.pbtxt", "copy.png")["y"], pixels)

    def test_a_picture_takes_the_dtype_rank_and_channels_of_its_input(self):
        for declared, fed in (
            ([-1, -1, 3], (13, 21, 3)),
            ([1, -1, -1, 1], (1, 13, 21, 1)),
            ([-1, 13, 21], (1, 13, 21)),
        ):
            self.write_identity(declared, "DT_UINT8")
            pixels = self.results("same.pbtxt", PICTURES / "ramp.jpg")["y"]
            self.assertEqual((pixels.shape, pixels.dtype), (fed, np.uint8))

    def test_a_string_input_gets_the_bytes_of_a_file(self):
        self.write_identity([1], "DT_STRING")
        self.write("data.bin", b"a\0\xffb")
        self.assertEqual(self.results("same.pbtxt", "data.bin")["y"].tolist(), [b"a\0\xffb"])

    def test_demo_doubles_a_picture(self):
        self.output("run", DEMO, DEMO.parent / "astronaut.png", "--save", "large.png", "--threads", "2")
        self.assertEqual(png_size(self.folder / "large.png"), (512, 512))
        self.write_identity([1, -1, -1, 3])
        small, large = (self.results("same.pbtxt", file)["y"] for file in (DEMO.parent / "astronaut.png", "large.png"))
        self.assertLess(np.abs(large.reshape(256, 2, 256, 2, 3).mean((1, 3)) - small).mean(), 2)

    def test_devices_agree(self):
        words = [DEMO, PICTURES / "ramp.jpg"]
        wanted = self.results(*words, "--device", "reference")["upscaled"]
        for options in ([], ["--no-winograd"]):
            np.testing.assert_allclose(self.results(*words, *options)["upscaled"], wanted, atol=0.01)


class BadInput(CommandTest):
    def test_bad_model_files(self):
        self.write("half.pb", DEMO.read_bytes()[:30000])
        self.write("empty.pb", "")
        self.write("pointer.pb", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n")
        for verb in ("run", "inspect", "bench"):
            for name in ("absent.pb", "half.pb", "empty.pb", "a.npy", "pointer.pb"):
                with self.subTest(verb=verb, name=name):
                    self.assert_refused([verb, name], f"thaw: {name}: ")

    def test_bad_feed_files(self):
        self.write("half.npy", (self.folder / "a.npy").read_bytes()[:-1])
        self.write("notes.txt", "\1\2\3")
        for name, cause in (("absent.npy", "No such file"), ("half.npy", "truncated"), ("notes.txt", "neither")):
            self.assert_refused(["run", "model.pbtxt", name, "b.npy", "--save", "out.npz"], name, cause)

    def test_unknown_names(self):
        self.assert_refused(["run", "model.pbtxt", "a.npy", "b.npy", "--output", "nowhere"], "nowhere")
        self.assert_refused(["run", "model.pbtxt", "--input", "nowhere=a.npy"], "nowhere")

    def test_too_few_and_too_many_feeds(self):
        self.assert_refused(["run", "model.pbtxt", "a.npy"], "'b' (float32[?,3])", "--input")
        self.assert_refused(["run", "model.pbtxt", "a.npy", "b.npy", "b.npy"], "more files")
        self.assert_refused(["run", "model.pbtxt", "--input", "a=a.npy", "--input", "a=b.npy"], "fed twice")

    def test_wrong_shape_and_dtype(self):
        for wrong in (np.zeros((1, 4), "f4"), np.zeros((1, 3), "c8")):
            np.save(self.folder / "wrong.npy", wrong)
            self.assert_refused(["run", "model.pbtxt", "wrong.npy", "b.npy"], "'a'", "float32[?,3]", "wrong.npy")

    def test_a_failure_in_the_run_names_the_file_once_and_the_node(self):
        for name, rows in (("a.npy", 2), ("b.npy", 3)):
            np.save(self.folder / name, np.zeros((rows, 3), "f4"))
        self.assert_refused(["run", "model.pbtxt", "a.npy", "b.npy"], "thaw: model.pbtxt: node 'gap'")

    def test_unsupported_ops_are_listed_together(self):
        unknown = (
            node("first", "Shuffle9", "a") + node("second", "Shuffle9", "first") + node("third", "Twist9", "second")
        )
        self.write("odd.pbtxt", placeholder("a", [1, 3]) + unknown)
        self.assert_refused(["run", "odd.pbtxt", "a.npy"], "Shuffle9", "2", "Twist9", "third")

    def test_an_unsupported_op_is_the_only_cause_named_behind_a_tensor_array(self):
        array = """
            node { name: "array" op: "TensorArrayV3" input: "size" attr { key: "dtype" value { type: DT_FLOAT } } }
            node { name: "write" op: "TensorArrayWriteV3" input: ["array", "size", "odd", "array:1"] }
            node { name: "rows" op: "TensorArrayGatherV3" input: ["array", "size", "write"]
                   attr { key: "element_shape" value { shape { dim { size: 3 } } } } }"""
        inputs = placeholder("a", [3]) + placeholder("size", [], "DT_INT32")
        self.write("odd.pbtxt", inputs + node("odd", "Shuffle9", "a") + array)
        self.assert_refused(["convert", "odd.pbtxt", "odd.onnx"], "odd.pbtxt: the outputs need ops", "Shuffle9")

    def test_what_is_no_picture_is_not_saved_as_one(self):
        self.write_identity([-1, -1, -1, -1])
        np.save(self.folder / "x.npy", np.zeros((1, 5, 8, 8), "f4"))
        self.assert_refused(["run", "same.pbtxt", "x.npy", "--save", "out.png"], "float32[1,5,8,8]", ".npz")

    def test_half_precision_on_the_cpu(self):
        self.assert_refused(["run", "model.pbtxt", "a.npy", "b.npy", "--precision", "f16"], "f32 only")

    def test_bad_command_lines(self):
        for words in ([], ["walk"], ["run"], ["inspect", "model.pbtxt", "--profile"]):
            self.assert_refused(words, "--help", status=2)
        bad = {"--input": "a.npy", "--save": "out.txt", "--threads": "-1", "--device": "tpu", "--shape": "a=1,x"}
        for option, value in bad.items():
            self.assert_refused(["run", "model.pbtxt", option, value], option, status=2)
        self.assertIn("--save", self.output("run", "--help"))


class Bench(CommandTest):
    def test_json_and_profile(self):
        words = ["bench", DEMO, "--shape", "picture=1,8,8,3", "--seconds", "0", "--profile"]
        report = json.loads(self.output(*words, "--json"))
        for key in ("load_ms", "median_ms", "peak_rss_mb"):
            self.assertGreater(report[key], 0)
        self.assertTrue(any("conv2d_transpose" in step["node"] for step in report["profile"]), report)
        self.assertIn("conv2d_transpose", self.output(*words))

    def test_open_sizes_must_be_given(self):
        self.assert_refused(["bench", DEMO], "--shape picture=")
        self.assertIn("median", self.output("bench", "model.pbtxt", "--seconds", "0"))
