"""thaw in one process with packages that have their own copies of its libraries.

The interpreter has the wheel and requirements.txt. BUILD names the build folder, and CXX the compiler.
"""

import importlib.util
import itertools
import os
import sys
import unittest
from pathlib import Path

from outside import CHECKOUT, Outside

# A use of each that goes through the protobuf, RE2, JPEG or PNG code that it brings.
NEIGHBOURS = {
    "cv2": """
cv2.dnn.readNetFromTensorflow(layer)
assert cv2.imdecode(cv2.imencode('.jpg', cv2.imread('astronaut.png'))[1], 1).shape == (256, 256, 3)
""",
    "onnx": "onnx.checker.check_model('neighbour.onnx')",
    "onnxruntime": """
session = onnxruntime.InferenceSession('neighbour.onnx')
assert session.run(None, {session.get_inputs()[0].name: [[[[1.0, 2.0, 3.0]]]]})[0].shape == (1, 2, 2, 3)
""",
    "tensorflow": """
tensorflow.import_graph_def(tensorflow.compat.v1.GraphDef.FromString(open('upscale.pb', 'rb').read()))
assert tensorflow.strings.regex_replace('a,b!', '[,!]', '') == 'ab'
picture = tensorflow.io.decode_png(tensorflow.io.read_file('astronaut.png'), 3)
assert tensorflow.io.decode_jpeg(tensorflow.io.encode_jpeg(picture)).shape == (256, 256, 3)
""",
}
LAYER = CHECKOUT / "tests/conformance/cases/layers/single_conv/model.pb"
USE_THAW = "print(every_library.use(), file=open('digests', 'a'), flush=True)"

REGEX_PROGRAM = r"""
#include <thaw/thaw.h>
#include <iostream>
int main() {
  std::cout << thaw::Session(thaw::Model::load("regex.pbtxt")).run({}).at("y").values<std::string>()[0];
}
"""
REGEX_GRAPH = """
node { name: 'x' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_STRING string_val: 'a,b!' } } } }
node { name: 'y' op: 'StaticRegexReplace' input: 'x'
       attr { key: 'pattern' value { s: '[,!]' } } attr { key: 'rewrite' value { s: '' } } }
"""


class Neighbours(Outside):
    def digests(self, *lines):
        """Runs the lines in a new process, which a wrong binding may hang."""
        script = "\n".join(["import os, sys, every_library", f"layer = {str(LAYER)!r}", *lines])
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).resolve().parent)}
        (self.folder / "digests").write_text("")
        self.call(sys.executable, "-B", "-c", script, env=environment, timeout=600)
        return (self.folder / "digests").read_text().splitlines()

    def test_the_package_works_before_and_after_each(self):
        (alone,) = self.digests(USE_THAW)
        self.call(sys.executable, "-m", "thaw", "convert", "upscale.pb", "neighbour.onnx")
        for (name, use), thaw_first in itertools.product(NEIGHBOURS.items(), (False, True)):
            with self.subTest(name, thaw_first=thaw_first):
                # TensorFlow shows its symbols to the whole process by itself, and this makes the others do so.
                lines = ["sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)"] if name != "tensorflow" else []
                lines += ["import thaw", f"import {name}"] if thaw_first else [f"import {name}", "import thaw"]
                self.assertEqual(self.digests(*lines, use, USE_THAW, use), [alone])

    def test_the_shared_library_with_private_libraries_works_behind_tensorflow(self):
        tools = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        install = ["cmake", "--install", os.environ["BUILD"], "--prefix", self.folder / "first"]
        self.call(*install)
        self.call(*install, "--component", "private_libraries", env=tools)
        prefix = (self.folder / "first").rename(self.folder / "moved")
        (library,) = prefix.rglob("libthaw.so")
        self.check_libraries_are_private(library, library.with_name("thaw"), ".thaw")

        (self.folder / "main.cc").write_text(REGEX_PROGRAM)
        (self.folder / "regex.pbtxt").write_text(REGEX_GRAPH)
        tensorflow = Path(importlib.util.find_spec("tensorflow").origin).with_name("libtensorflow_framework.so.2")
        links = [word for file in (tensorflow, library) for word in (file, f"-Wl,-rpath,{file.parent}")]
        self.call(os.environ["CXX"], "-std=c++20", f"-I{prefix}/include", "main.cc", "-Wl,--no-as-needed", *links)
        self.assertEqual(self.call("./a.out", timeout=600), "ab")


if __name__ == "__main__":
    unittest.main()
