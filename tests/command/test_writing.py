"""A full disk or a kill leaves the earlier file whole."""

import resource
import signal
import subprocess

from graphs import filled, op
from support import DEMO, PICTURES, THAW, CommandTest, placeholder


def room_for(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


class Writing(CommandTest):
    def test_a_full_disk(self):
        save = ["run", DEMO, PICTURES / "ramp.jpg", "--save"]
        for name in ("out.npz", "out.png", "out.onnx", "out.tflite"):
            words = [*(save if name in ("out.npz", "out.png") else ["convert", DEMO]), name]
            self.output(*words)
            size = (self.folder / name).stat().st_size
            self.write(name, "earlier")
            for room in (0, 100, size - 1):
                self.assert_refused(words, f"cannot write {name}", preexec_fn=room_for(room))

    def test_a_full_disk_changes_neither_file_of_a_pair(self):
        # One model's weights are larger than its XML, and the other's are smaller.
        for model, larger in ((DEMO, "out.bin"), ("model.pbtxt", "out.xml")):
            self.output("convert", model, "out.xml")
            size = (self.folder / larger).stat().st_size
            for name in ("out.xml", "out.bin"):
                self.write(name, f"earlier {name}")
            self.assert_refused(["convert", model, "out.xml"], f"cannot write {larger}", preexec_fn=room_for(size - 1))
        self.assertEqual(list(self.folder.glob(".*")), [])

    def test_a_kill(self):
        size = 8 << 20
        self.write(
            "large.pbtxt", placeholder("x", [1, 1]) + filled("w", [1, size], 1.0, 2.0) + op("y", "Add", "x", "w")
        )
        self.write("constant.pbtxt", filled("w", [size], 1.0, 2.0) + op("y", "Neg", "w"))
        for words, names in (
            (["run", "constant.pbtxt", "--save", "out.npz"], ["out.npz"]),
            (["convert", "large.pbtxt", "out.onnx"], ["out.onnx"]),
            (["convert", "large.pbtxt", "out.xml"], ["out.xml", "out.bin"]),
        ):
            for name in names:
                self.write(name, "earlier")
            with subprocess.Popen([THAW, *words], cwd=self.folder) as process:
                while process.poll() is None and len(list(self.folder.glob(f".thaw-{process.pid}-*"))) < len(names):
                    pass
                process.send_signal(signal.SIGTERM if len(names) > 1 else signal.SIGKILL)
            left = [(self.folder / name).read_bytes() for name in names]
            # The signal may come too late, and then the new files must be whole.
            if left != [b"earlier"] * len(names):
                self.output(*words)
                self.assertTrue(left == [(self.folder / name).read_bytes() for name in names], names)
