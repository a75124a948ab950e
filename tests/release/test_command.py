"""The command's verbs, options, exit statuses and JSON."""

import json
import shutil
import struct
import unittest
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from support import LIMITS, NUMBER, OVERVIEW, PICTURE, VERDICT, A, B, CommandTest

DIFFERENCE = "models/difference.pbtxt"
# Each verb that takes a model, with what else it needs.
VERBS = ["inspect {}", "run {} --inputs feeds.npz", "verify {} --inputs feeds.npz", "convert {} out.onnx"]
VERBS += ["bench {} --inputs feeds.npz --seconds 0"]


class Whole(CommandTest):
    def test_help_and_version(self):
        self.assertRegex(self.thaw("--version"), r"^thaw \d+\.\d+\.\d+")
        for verb in ("", "inspect", "run", "verify", "bench", "convert", "devices"):
            for flag in ("-h", "--help"):
                self.assertTrue(self.thaw(f"{verb} {flag}"))

    def test_devices(self):
        self.assertLessEqual({"cpu", "reference"}, {line.split()[0] for line in self.thaw("devices").splitlines()})

    def test_a_bad_model_or_input_is_status_1(self):
        for verb in VERBS:
            np.savez("feeds.npz", a=A, b=B)
            self.assertEqual(self.thaw(verb.format("absent.pb"), 1), "")
        for words in ("a.npy", "a.npy absent.npy", "a.npy b.npy --output absent", "a.npy b.npy --limit nodes=1"):
            self.assertEqual(self.thaw(f"run {DIFFERENCE} {words}", 1), "")

    def test_a_bad_command_line_is_status_2(self):
        for line in ("", "abacus", "run", "inspect", "verify", "bench", "convert", f"convert {DIFFERENCE} out.abacus"):
            self.assertEqual(self.thaw(line, 2), "")
        for words in ("--abacus", "--threads many", "--device abacus", "--limit abacus=1", "--shape a", "--save"):
            self.assertEqual(self.thaw(f"run {DIFFERENCE} {words}", 2), "")

    def test_every_verb_takes_the_options_of_a_model(self):
        np.savez("feeds.npz", value=np.float32([2]))
        limits = " ".join(f"--limit {name}={value}" for name, value in LIMITS.items())
        saved = f"models/saved_model --tags serve --signature shifted --output result --shape value=1 {limits}"
        for verb in VERBS:
            self.thaw(verb.format(saved))
        np.savez("feeds.npz", picture=PICTURE)
        for verb in VERBS:
            self.thaw(verb.format("models/doubler.pb --config models/config.pbtxt"))
        np.savez("feeds.npz")
        for verb in VERBS:
            self.thaw(verb.format("models/counter.pb --checkpoint models/counter.ckpt --output count"))

    def test_the_verbs_that_run_take_the_options_of_a_session(self):
        for verb in ("run", "verify", "bench --seconds 0"):
            for options in ("--device cpu --threads 2 --precision f32 --no-winograd", "--device reference --threads 0"):
                self.thaw(f"{verb} {DIFFERENCE} --inputs both.npz {options}")


class Run(CommandTest):
    def test_ways_to_feed(self):
        for feeds in ("a.npy b.npy", "--input b=b.npy --input a=a.npy", "--input=a:0=a.npy b.npy", "both.npz"):
            self.assertEqual(self.outputs(f"{DIFFERENCE} {feeds}"), {"out": [[3, 0, 2]]})
        self.assertEqual(self.outputs(f"--inputs=both.npz {DIFFERENCE}"), {"out": [[3, 0, 2]]})
        self.assertEqual(self.outputs(f"{DIFFERENCE} --input gap=a.npy"), {"out": [[5, 1, 4]]})
        self.assertTrue(self.thaw(f"run {DIFFERENCE} -- a.npy b.npy"))

    def test_outputs_are_saved_as_they_were_spelled(self):
        report = self.report(f"run {DIFFERENCE} a.npy b.npy --output gap:0 --output out --save out.npz")
        self.assert_has(report, saved="out.npz")
        with np.load("out.npz") as saved:
            self.assertEqual({key: saved[key].tolist() for key in saved}, {"gap:0": [[3, -1, 2]], "out": [[3, 0, 2]]})

    def test_json_of_each_kind_of_element(self):
        np.savez("kinds.npz", words=[b"hi"], flags=[True], counts=[2**60 + 1], waves=np.complex64([1 + 2j]))
        expected = dict(words_out=["hi"], flags_out=[True], counts_out=[2**60 + 1], waves_out=[[1, 2]])
        self.assertEqual(self.outputs("models/kinds.pbtxt --inputs kinds.npz"), expected)
        np.save("odd.npy", np.float32([np.nan, np.inf, 0.1]))
        report = self.report("run models/identity.pbtxt odd.npy")
        self.assert_has(report, file="odd.npy", outputs={"y": [None, None, 0.1]})

    def test_signatures_and_tags(self):
        np.save("two.npy", np.float32([2]))
        choices = {"": 6, "--signature shifted": 5, "--tags other,small": 1, "--tags other --tags small": 1}
        for options, result in choices.items():
            self.assertEqual(self.outputs(f"models/saved_model two.npy {options}"), {"result": [result]})

    def test_checkpoints(self):
        for model in ("counter.pb --checkpoint models/counter.ckpt", "counter.ckpt.meta"):
            self.assertEqual(self.outputs(f"models/{model} one.npy --output total"), {"total": 11})

    def test_config(self):
        outputs = self.outputs("models/doubler.pb picture.png --config models/config.pbtxt")
        self.assert_array(outputs["negated"], -2 * PICTURE)

    def test_limits_and_timeout(self):
        self.thaw(f"run {DIFFERENCE} a.npy b.npy --limit nodes=1K --limit tensor_bytes=1M --limit memory_bytes=1G")
        self.thaw(f"run {DIFFERENCE} a.npy b.npy --timeout 100")
        self.thaw("run models/loop.pbtxt one.npy --limit loop_steps=10", 1)
        self.thaw("run models/loop.pbtxt one.npy --limit loop_steps=1000000G --timeout 0.01", 1)


class Pictures(CommandTest):
    def fed(self, options):
        return np.float32(self.outputs(f"models/identity.pbtxt picture.png --shape x=1,?,?,3 {options}")["y"])

    def test_preparation(self):
        self.assert_array(self.fed(""), PICTURE)
        self.assert_array(self.fed("--bgr"), PICTURE[..., ::-1])
        self.assert_array(self.fed("--mean 1,2,3 --scale 1/4"), (PICTURE - [1, 2, 3]) / 4)
        self.assert_array(self.fed("--mean 0.5 --scale 1,2,0.5"), (PICTURE - 0.5) * [1, 2, 0.5])
        self.assert_array(self.fed("--size 2x2 --crop"), PICTURE[:, :, 1:3])
        for size, shape in (("6x5", (1, 5, 6, 3)), ("6,5", (1, 5, 6, 3)), ("6", (1, 6, 6, 3))):
            self.assertEqual(self.fed(f"--size {size}").shape, shape)

    def test_a_picture_is_saved(self):
        self.thaw("run models/doubler.pb picture.png --save picture.png")
        self.assert_array(self.fed(""), 2 * PICTURE)

    def test_classes(self):
        Path("labels.txt").write_text("cat\ndog\nowl\n")
        (best,) = self.report(f"run {DIFFERENCE} a.npy b.npy --top 1")["top"]
        self.assert_has(best, **{"class": 0}, label=None, score=3)
        top = self.report(f"run {DIFFERENCE} a.npy b.npy --labels labels.txt")["top"]
        self.assertEqual([entry["label"] for entry in top], ["cat", "owl", "dog"])

    def test_boxes(self):
        Path("map.pbtxt").write_text("item { id: 1 name: 'cat' }\nitem { id: 2 name: 'dog' }\n")
        line = "run models/detector.pbtxt --input picture=picture.png --output found --output copy"
        (box,) = self.report(f"{line} --labels map.pbtxt --draw boxes.png")["detections"]
        self.assert_has(box, **{"class": 1}, label="cat", score=0.75, box=[0.25, 0, 0.5, 1])
        self.assertEqual(struct.unpack(">II", Path("boxes.png").read_bytes()[16:24]), (4, 2))
        self.assertEqual(len(self.report(f"{line} --threshold 0.2")["detections"]), 2)

    def test_many_files_give_a_line_each(self):
        Path("photos").mkdir()
        files = [shutil.copy("picture.png", f"photos/{name}.png") for name in "ab"]
        listed = "\n".join(files)
        Path("list.txt").write_text(listed)
        for words in ("photos", " ".join(files), "--list list.txt", "--list -"):
            lines = self.thaw(f"run models/doubler.pb {words} --save out/{{}}.npz", stdin=listed).splitlines()
            for line, file in zip(lines, files, strict=True):
                self.assert_has(json.loads(line), file=file, saved=f"out/{file}.npz")
                Path(f"out/{file}.npz").unlink()
        failed, done = map(json.loads, self.thaw("run models/doubler.pb absent.png picture.png", 1).splitlines())
        self.assert_types(failed, dict(file=str, error=str))
        self.assertNotIn("error", done)
        self.assert_array(done["outputs"]["doubled"], 2 * PICTURE)


class Inspect(CommandTest):
    def test_a_frozen_graph(self):
        self.assertTrue(self.thaw("inspect models/doubler.pb"))
        report = self.report("inspect models/doubler.pb --shape picture=1,2,4,3")
        self.assert_types(report, OVERVIEW)
        self.assert_has(report, format="GraphDef", tensorflow_version=None, signatures={}, unsupported={}, refusal=None)
        self.assert_has(report, parameters=441, flops=2 * 441 * 8, ops=dict(Const=1, Conv2D=1, Placeholder=1))
        self.assert_has(report["inputs"][0], name="picture", dtype="float32", shape=[1, 2, 4, 3])
        self.assert_has(report["outputs"][0], name="doubled", dtype="float32", shape=[1, 2, 4, 3])

    def test_what_is_open(self):
        self.assertIsNone(self.report("inspect models/doubler.pb")["flops"])
        for option, shape in (("", None), ("--shape x=?,-1,2", [-1, -1, 2]), ("--shape x=", [])):
            self.assert_has(self.report(f"inspect models/identity.pbtxt {option}")["inputs"][0], shape=shape)

    def test_other_formats(self):
        report = self.report("inspect models/saved_model")
        self.assert_has(report, format="SavedModel")
        self.assertRegex(report["tensorflow_version"], r"^2\.19\.")
        self.assert_has(report["signatures"]["shifted"], inputs={"value": "x:0"}, outputs={"result": "shifted:0"})
        self.assert_has(self.report("inspect models/counter.ckpt.meta --output total"), format="MetaGraphDef")

    def test_an_unsupported_op_is_still_status_0(self):
        report = self.report("inspect models/custom.pbtxt")
        self.assert_has(report, unsupported={"Mine": 1})
        self.assertIsInstance(report["refusal"], str)
        self.assert_has(report["outputs"][0], name="y", dtype=None, shape=None)

    def test_cutting_and_simplifying(self):
        self.assertEqual([each["name"] for each in self.report(f"inspect {DIFFERENCE} --input gap")["inputs"]], ["gap"])
        self.assertNotIn("Identity", self.report("inspect models/identity.pbtxt --simplified")["ops"])

    def test_drawings(self):
        for extension, mark in (("dot", b"digraph"), ("svg", b"<svg"), ("png", b"PNG"), ("pdf", b"%PDF")):
            self.thaw(f"inspect {DIFFERENCE} --graph graph.{extension}")
            self.assertIn(mark, Path(f"graph.{extension}").read_bytes())


class Verify(CommandTest):
    def test_agreement(self):
        report = self.report(f"verify {DIFFERENCE}")
        self.assert_types(report, VERDICT)
        self.assert_has(report, agrees=True, node=None, error=0, tolerance=1e-4, compared=1, constants=[])

    def test_a_difference_is_status_1(self):
        np.savez("dump.npz", gap=np.float32([[4, -1, 2]]))
        line = f"verify {DIFFERENCE} --inputs both.npz --expected dump.npz"
        report = self.report(line, 1)
        self.assert_types(report, VERDICT)
        self.assert_has(report, agrees=False, node="gap", error=0.25)
        self.assert_has(self.report(f"{line} --tolerance 0.5"), agrees=True, tolerance=0.5)

    def test_constants_that_differ_are_listed(self):
        np.savez("dump.npz", picture=PICTURE, kernel=np.ones((7, 7, 3, 3), "f4"), doubled=PICTURE)
        self.assert_has(self.report("verify models/doubler.pb --expected dump.npz", 1), constants=["kernel"])


class Bench(CommandTest):
    def test_keys(self):
        report = self.report(f"bench {DIFFERENCE} --seconds 0.01 --profile")
        times = dict.fromkeys(["load_ms", "first_run_ms", "median_ms", "min_ms", "peak_rss_mb"], NUMBER)
        self.assert_types(report, times | dict(runs=int, profile=list))
        self.assert_types(report["profile"][0], dict(node=str, op=str, device=str, ms=NUMBER))
        self.assert_has(report["profile"][0], device="cpu")


class Convert(CommandTest):
    def input_shapes(self, file):
        layers = ElementTree.parse(file).iterfind(".//layer[@type='Parameter']")
        return {layer.get("name"): layer.find("data").get("shape") for layer in layers}

    def test_formats_and_options(self):
        line = "convert models/doubler.pb --shape picture=1,4,5,3"
        for file in ("plain.onnx", "plain.tflite", "plain.xml"):
            self.thaw(f"{line} {file} --weights f32")
            self.assertTrue(Path(file).read_bytes())
        self.thaw(f"{line} other.xml --channels-first --weights f16")
        self.assertEqual(self.input_shapes("plain.xml"), {"picture": "1,4,5,3"})
        self.assertEqual(self.input_shapes("other.xml"), {"picture": "1,3,4,5"})
        self.assertLess(Path("other.bin").stat().st_size, 0.75 * Path("plain.bin").stat().st_size)

    def test_cutting(self):
        self.thaw(f"convert {DIFFERENCE} cut.xml --input gap --shape gap=2,3")
        self.assertEqual(self.input_shapes("cut.xml"), {"gap": "2,3"})


class EightBits(CommandTest):
    MODEL = "models/separable.pbtxt"

    def setUp(self):
        super().setUp()
        np.save("picture.npy", PICTURE)

    def test_calibrate_and_its_keys(self):
        line = f"calibrate {self.MODEL} picture.npy --save ranges.json --keep last --max-error 1 --threads 1"
        report = self.report(line)
        self.assert_types(
            report, dict(samples=int, float32=list, warnings=list, error=NUMBER, outputs=list, layers=list)
        )
        for entry in (report["outputs"][0], report["layers"][0]):
            self.assert_types(entry, dict(name=str, error=NUMBER))
        int8 = "--precision int8 --ranges ranges.json"
        self.assert_types(self.report(f"verify {self.MODEL} {int8} --tolerance 9"), dict(outputs=list, layers=list))
        self.thaw(f"bench {self.MODEL} {int8} --seconds 0")
        self.thaw(f"convert {self.MODEL} small.tflite {int8} --int8-io")
        self.thaw(f"convert {self.MODEL} small.onnx --state")

    def test_ranges_of_every_version_give_what_they_did(self):
        def result(words=""):
            self.thaw(f"run {self.MODEL} picture.npy --save out.npz {words}")
            return np.load("out.npz")["last"]

        files = sorted(Path(__file__).with_name("ranges").glob("*.json"))
        self.assertTrue(files)
        for file in files:
            shutil.copy(file, "ranges.json")
            error = np.linalg.norm(result("--precision int8 --ranges ranges.json") - result()) / np.linalg.norm(
                result()
            )
            self.assertTrue(1e-4 < error < 0.03, error)

    def test_ranges_still_fit_layers_that_are_folded_or_rewritten(self):
        files = sorted(Path(__file__).with_name("ranges").glob("folded/*.json"))
        self.assertTrue(files)
        for file in files:
            shutil.copy(file, "ranges.json")
            np.savez("picture.npz", picture=PICTURE)
            int8 = "--precision int8 --ranges ranges.json"
            report = self.report(f"verify models/folded.pbtxt --inputs picture.npz {int8}")
            self.assertEqual({layer["name"] for layer in report["layers"]}, {"first", "up", "dense"})
            self.assertLess(report["error"], 0.03)


if __name__ == "__main__":
    unittest.main()
