"""Pictures in, and classes, boxes and pictures out."""

import json
import struct

import numpy as np
from support import PICTURES, CommandTest, constant, convolution, node, placeholder, png

COLOURS = np.arange(2 * 4 * 3, dtype="u1").reshape(2, 4, 3) * 10


def exif(orientation, order="<"):
    mark = b"II" if order == "<" else b"MM"
    return mark + struct.pack(order + "HIHHHIHHI", 42, 8, 1, 0x112, 3, 1, orientation, 0, 0)


class PictureTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("colours.png", png(COLOURS))

    def fed(self, shape, *words, file="colours.png", dtype="DT_FLOAT"):
        self.write_identity(shape, dtype)
        return self.results("same.pbtxt", file, *words)["y"]

    def pixels(self, file):
        return self.fed([-1, -1, 3], file=file, dtype="DT_UINT8")


class Feeding(PictureTest):
    def test_resizing_to_the_input_or_to_a_size(self):
        halved = COLOURS.reshape(1, 1, 2, 2, 2, 3).mean((2, 4))
        np.testing.assert_array_equal(self.fed([-1, 1, 2, 3]), halved)
        np.testing.assert_array_equal(self.fed([-1, -1, -1, 3], "--size", "2x1"), halved)
        np.testing.assert_array_equal(self.fed([-1, -1, 2, 3]), halved)

    def test_crop_keeps_the_middle(self):
        np.testing.assert_array_equal(self.fed([2, 2, 3], "--crop"), COLOURS[:, 1:3])

    def test_the_mean_is_in_the_order_that_is_fed_and_comes_before_the_scale(self):
        fed = self.fed([2, 4, 3], "--bgr", "--mean", "1,2,3", "--scale", "1/2")
        np.testing.assert_array_equal(fed, (COLOURS[..., ::-1] - np.float32([1, 2, 3])) / 2)

    def test_channels_first_and_flat_inputs(self):
        self.assertEqual(self.fed([1, 3, 8, 8])[0, :, 0, 0].tolist(), COLOURS[0, 0].tolist())
        self.write("grey.png", png(COLOURS[:, :2, :1]))
        self.assertEqual(self.fed([-1, 4], file="grey.png").tolist(), [COLOURS[:, :2, 0].ravel().tolist()])

    def test_open_channels_are_those_of_the_first_convolution(self):
        self.write("luma.pbtxt", placeholder("x", [-1] * 4) + convolution("c", "x", np.ones((1, 1, 1, 3))))
        grey = self.results("luma.pbtxt", "colours.png")["c/Conv2D"][0, ..., 2]
        np.testing.assert_allclose(grey, COLOURS @ [0.299, 0.587, 0.114], atol=1)

    def test_grey_alpha_deep_and_progressive_files(self):
        self.write("grey.png", png(COLOURS[..., :1]))
        self.write("alpha.png", png(np.dstack([COLOURS, COLOURS[..., 0]])))
        self.write("deep.png", png(COLOURS.astype("u2") * 256 + 7))
        np.testing.assert_array_equal(self.pixels("grey.png"), COLOURS[..., [0, 0, 0]])
        np.testing.assert_array_equal(self.pixels("alpha.png"), COLOURS)
        np.testing.assert_array_equal(self.pixels("deep.png"), COLOURS)
        np.testing.assert_array_equal(self.fed([2, 4, 3], file="deep.png", dtype="DT_UINT16") % 256, 7)
        np.testing.assert_array_equal(self.pixels(PICTURES / "progressive.jpg"), self.pixels(PICTURES / "ramp.jpg"))
        np.testing.assert_array_equal(self.fed([-1, -1, 4], file=PICTURES / "ramp.jpg")[..., 3], 255)

    def test_exif_turns_a_picture_upright(self):
        jpeg = (PICTURES / "ramp.jpg").read_bytes()
        stored = self.pixels(PICTURES / "ramp.jpg")
        mirrored = stored[:, ::-1]
        turns = [
            (stored, 0),
            (mirrored, 0),
            (stored, 2),
            (mirrored, 2),
            (mirrored, 1),
            (stored, 3),
            (mirrored, 3),
            (stored, 1),
        ]
        for orientation, (picture, quarters) in enumerate(turns, 1):
            data = b"Exif\0\0" + exif(orientation, "<>"[orientation % 2])
            self.write("turned.jpg", jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(data) + 2) + data + jpeg[2:])
            np.testing.assert_array_equal(self.pixels("turned.jpg"), np.rot90(picture, quarters))
        self.write("turned.png", png(COLOURS, exif(6)))
        np.testing.assert_array_equal(self.pixels("turned.png"), np.rot90(COLOURS, 3))

    def test_refusals(self):
        self.write_identity([1, 2, 4, 3], "DT_UINT8")
        self.assert_refused(["run", "same.pbtxt", "colours.png", "--mean", "1,2"], "3 channels")
        self.assert_refused(["run", "same.pbtxt", "colours.png", "--scale", "1/255"], "uint8")
        self.assert_refused(["run", "same.pbtxt", "colours.png", "--size", "9x9"], "[1,9,9,3]")
        self.assert_refused(["run", "model.pbtxt", "a.npy", "b.npy", "--bgr"], "none is fed")
        for option, value in (("--size", "0x3"), ("--mean", "red"), ("--scale", "1/0"), ("--top", "0")):
            self.assert_refused(["run", "same.pbtxt", "colours.png", option, value], option, status=2)


class Saving(PictureTest):
    def test_the_preparation_is_undone(self):
        self.write_identity([1, -1, -1, 3])
        self.output(
            "run", "same.pbtxt", "colours.png", "--bgr", "--mean", "127.5", "--scale", "1/127.5", "--save", "y.png"
        )
        np.testing.assert_array_equal(self.pixels("y.png"), COLOURS)

    def test_a_channels_first_mask_is_stretched(self):
        self.write_identity([1, 1, 5, 5])
        np.save(self.folder / "mask.npy", np.eye(5, dtype="f4")[None, None])
        self.output("run", "same.pbtxt", "mask.npy", "--save", "y.png")
        np.testing.assert_array_equal(self.pixels("y.png")[..., 0], 255 * np.eye(5))


class Classes(CommandTest):
    def top(self, labels, *words):
        self.write("labels.txt", labels)
        report = json.loads(
            self.output("run", "model.pbtxt", "a.npy", "b.npy", "--labels", "labels.txt", "--json", *words)
        )
        return [(each["class"], each["label"], each["score"]) for each in report["top"]]

    def test_lists_in_any_encoding(self):
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            for newline in ("\n", "\r\n"):
                labels = newline.join(["crème 🍮", "cake", " tea ", "", ""]).encode(encoding)
                self.assertEqual(self.top(labels), [(0, "crème 🍮", 3), (2, "tea", 2), (1, "cake", 0)])

    def test_a_list_without_the_background_class(self):
        self.assertEqual(self.top("cat\ndog\n", "--top", "2"), [(0, None, 3), (2, "dog", 2)])

    def test_a_label_map(self):
        labels = "# pets\nitem { id: 2 name: '/m/01' display_name: 'dog' frequency: RARE }\nitem { name: 'cat' id: 1 }"
        self.assertEqual(self.top(labels), [(0, None, 3), (2, "dog", 2), (1, "cat", 0)])

    def test_one_score(self):
        def words(score, labels, dtype="DT_FLOAT"):
            self.write_identity([-1, 1], dtype)
            self.write("labels.txt", labels)
            return ["run", "same.pbtxt", "--value", f"x={score}", "--labels", "labels.txt", "--json"]

        def top(*case):
            found = json.loads(self.thaw(*words(*case)).stdout)["top"]
            return [(each["class"], each["label"], each["score"]) for each in found]

        for labels in ("no\nyes\n", "# moods\nno\n\nyes", "item { id: 0 name: 'no' } item { id: 1 name: 'yes' }"):
            self.assertEqual(top(0.75, labels), [(1, "yes", 0.75), (0, "no", 0.25)])
        self.assertEqual(top(0.25, "no\nyes\n"), [(0, "no", 0.75), (1, "yes", 0.25)])
        self.assertIn("If it is a logit", self.thaw(*words(0.25, "no\nyes\n")).stderr)
        for labels in ("cat\n", "# pets\ncat\n"):
            self.assertEqual(top(3, labels), [(0, "cat", 3)])
        for score in (-0.5, 1.5, "nan"):
            self.assert_refused(words(score, "no\nyes\n"), "probability")
        self.assert_refused(words(1, "no\nyes\n", "DT_UINT8"), "probability", "uint8")
        self.assert_refused(words(0.5, "a\nb\nc\n"), "one score", "3 labels")
        self.assert_refused(words(0.5, "item { id: 1 name: 'no' } item { id: 2 name: 'yes' }"), "classes 0 and 1")

    def test_text(self):
        lines = self.output("run", "model.pbtxt", "a.npy", "b.npy", "--top", "1").splitlines()
        self.assertEqual([line.split() for line in lines], [["score", "class"], ["3.0000", "0"]])

    def test_refusals(self):
        words = ["run", "model.pbtxt", "a.npy", "b.npy"]
        self.write("map.pbtxt", "item { id: 1")
        self.assert_refused([*words, "--labels", "map.pbtxt"], "map.pbtxt", "label map", "line 1")
        self.assert_refused([*words, "--top", "1", "--output", "gap", "--output", "out"], "--output")
        self.assert_refused([*words, "--draw", "boxes.png"], "detection_boxes", "'out'")


class Boxes(PictureTest):
    """The detectors give a box in the lower half of the left quarter, and a faint one."""

    def detect(self, results, *words):
        size = placeholder("x", [1, 50, 50, 3]) + node("same", "Identity", "x")
        self.write("detector.pbtxt", size + "".join(constant(name, value) for name, value in results.items()))
        self.write("black.png", png(np.zeros((100, 200, 3), "u1")))
        self.write("labels.txt", "nothing\ncat\n")
        outputs = [word for name in ["same", *results] for word in ("--output", name)]
        words = ["run", "detector.pbtxt", "black.png", "--labels", "labels.txt", "--json", *outputs, *words]
        return json.loads(self.output(*words))["detections"]

    def test_both_conventions(self):
        rows = {"out": [[[[0, 0, 0.25, 0, 0, 1, 1], [0, 1, 0.75, 0, 0.5, 0.25, 1]]]]}
        api = {
            "detection_boxes": [[[0.5, 0, 1, 0.25], [0, 0, 1, 1], [0, 0, 1, 1]]],
            "detection_scores": [[0.75, 0.25, 1]],
            "detection_classes": [[1, 0, 0]],
            "num_detections": [2],
        }
        for results in (rows, api):
            found = self.detect(results, "--draw", "boxes.png")
            self.assertEqual(found, [{"class": 1, "label": "cat", "score": 0.75, "box": [0, 0.5, 0.25, 1]}])
            drawn = self.pixels("boxes.png").any(2)
            self.assertTrue(drawn[50:, 49].all() and drawn[99, :50].all())
            self.assertFalse(drawn[52:98, 2:48].any() or drawn[50:, 50:].any())
            self.assertEqual(len(self.detect(results, "--threshold", "0.2")), 2)

    def test_boxes_of_a_crop_are_placed_in_the_whole_picture(self):
        found = self.detect({"out": [[[[0, 1, 1, 0, 0, 1, 1]]]]}, "--crop")
        self.assertEqual(found[0]["box"], [0.25, 0, 0.75, 1])
