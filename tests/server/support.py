"""What the tests of the server share: SavedModels in text form, and a folder to serve them from."""

import sys
import tempfile
import unittest
from pathlib import Path

from running import ROOT, Server

sys.path.append(str(ROOT / "tests/command"))
from graphs import filled, ints, loop, op  # noqa: E402

CASES = ROOT / "tests/conformance/cases"
INTEGERS = [f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
DTYPES = ["FLOAT", "DOUBLE", "HALF", "BFLOAT16", *INTEGERS, "BOOL", "STRING", "COMPLEX64"]
ENDLESS = {"signature_name": "count", "inputs": 1 << 60}
MANY_STEPS = "--limit=loop_steps=1000000G"


def shape_of(sizes):
    return "unknown_rank: true" if sizes is None else " ".join(f"dim {{ size: {size} }}" for size in sizes)


def placeholder(name, sizes, dtype="DT_FLOAT"):
    return op(name, "Placeholder", dtype=dtype, shape=f"shape {{ {shape_of(sizes)} }}")


def signature(name, inputs, outputs, method="predict", more=""):
    """The tensors are by key: a name, or a name with a dtype and a shape."""

    def entry(side, key, tensor):
        node, dtype, sizes = (tensor, "DT_FLOAT", None) if isinstance(tensor, str) else tensor
        info = f'name: "{node if ":" in node else node + ":0"}" dtype: {dtype} tensor_shape {{ {shape_of(sizes)} }}'
        return f'{side} {{ key: "{key}" value {{ {info} }} }}'

    entries = [entry("inputs", *item) for item in inputs.items()] + [
        entry("outputs", *item) for item in outputs.items()
    ]
    value = f'{" ".join(entries)} method_name: "tensorflow/serving/{method}" {more}'
    return f'signature_def {{ key: "{name}" value {{ {value} }} }}\n'


def arithmetic(factor):
    nodes = placeholder("x", [-1, 2]) + filled("factor", [], factor) + op("y", "Mul", "x", "factor")
    nodes += placeholder("b", [-1, 2]) + op("sum", "AddV2", "x", "b") + op("gap", "Sub", "x", "b")
    nodes += op("size", "Size", "x") + placeholder("spare", [-1])
    nodes += placeholder("index", [-1], "DT_INT32") + filled("table", [3], 10.0, 20.0, 30.0)
    nodes += op("entry", "Gather", "table", "index") + op("filled", "Fill", "index", "factor")
    nodes += placeholder("any", None) + ints("rows", 0) + op("columns", "Sum", "any", "rows")
    default = (
        'defaults { key: "b" value { dtype: DT_FLOAT tensor_shape { dim { size: 1 } dim { size: 2 } } float_val: 7 } }'
    )
    return nodes, (
        signature("serving_default", {"x": ("x", "DT_FLOAT", [-1, 2])}, {"y": ("y", "DT_FLOAT", [-1, 2])})
        + signature("pair", {"a": "x", "b": "b", "spare": "spare"}, {"sum": "sum", "gap": "gap"})
        + signature("preset", {"a": "x", "b": "b"}, {"sum": "sum"}, more=default)
        + signature("columns", {"x": "any"}, {"sums": "columns"})
        + signature("fill", {"shape": "index"}, {"filled": "filled"})
        + signature("size", {"x": "x"}, {"size": "size"})
        + signature("lookup", {"index": "index"}, {"entry": "entry"})
    )


def echoes():
    nodes = "".join(placeholder(name, None, f"DT_{name}") + op(f"{name}/same", "Identity", name) for name in DTYPES)
    signatures = "".join(signature(name, {"x": name}, {"y": f"{name}/same"}) for name in DTYPES)
    return nodes, signatures + signature("binary", {"x": "STRING"}, {"y_bytes": "STRING/same"})


def counting():
    condition = op("loop/limit", "Enter", "limit", frame_name="loop", is_constant=True)
    condition += op("loop/goes_on", "Less", "loop/merge", "loop/limit")
    step = ints("loop/one", 1, after=["^loop/now"]) + op("loop/step", "AddV2", "loop/now", "loop/one")
    nodes = placeholder("limit", [], "DT_INT64") + ints("zero", 0) + loop("zero", condition, step)
    return nodes, signature("count", {"limit": "limit"}, {"steps": "loop/exit"})


def on_examples():
    """Each example has the floats `v`, two of them. They are its scores, and their sum is its regression."""
    nodes = placeholder("examples", [-1], "DT_STRING") + filled("names", [0], dtype="DT_STRING")
    nodes += filled("key", [], "v", dtype="DT_STRING") + filled("none", [0])
    lists = {"Tdense": "list { type: DT_FLOAT }", "dense_shapes": "list { shape { dim { size: 2 } } }"}
    nodes += op(
        "v", "ParseExample", "examples", "names", "key", "none", Nsparse=0, Ndense=1, sparse_types="list { }", **lists
    )
    nodes += op("labels", "AsString", "v", precision=0) + ints("axis", 1) + op("total", "Sum", "v", "axis")
    return nodes, (
        signature("classify", {"inputs": "examples"}, {"classes": "labels", "scores": "v"}, "classify")
        + signature("regress", {"inputs": "examples"}, {"outputs": "total"}, "regress")
    )


def with_state():
    nodes = op("tally", "VariableV2", dtype="DT_FLOAT", shape="shape { }") + filled("nothing", [], 0.0)
    nodes += op("tally/Assign", "Assign", "tally", "nothing") + placeholder("step", [])
    nodes += op("raised", "AssignAdd", "tally", "step") + op("tally/read", "Identity", "tally")
    nodes += ints("one", [1]) + op("draw", "RandomUniform", "one", dtype="DT_FLOAT", seed=1, seed2=2)
    start = 'collection_def { key: "saved_model_main_op" value { node_list { value: "tally/Assign" } } }'
    return nodes, (
        signature("raise", {"step": "step"}, {"tally": "raised"})
        + signature("read", {}, {"tally": "tally/read"})
        + signature("draw", {}, {"number": "draw"})
        + start
    )


def saved_model(*parts):
    nodes, signatures = map("".join, zip(*parts, strict=True))
    graph = f'meta_info_def {{ tags: "serve" }} graph_def {{ {nodes} versions {{ producer: 27 }} }} {signatures}'
    return f"saved_model_schema_version: 1\nmeta_graphs {{ {graph} }}\n"


def whole_model(factor=2.0):
    return saved_model(arithmetic(factor), echoes(), counting(), on_examples())


class ServerTest(unittest.TestCase):
    """Each test has a folder of its own, with version 1 of the model `m`, which doubles its input."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.write("m/1/saved_model.pbtxt", whole_model())

    def write(self, name, content):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def write_version(self, version, factor, model="m"):
        return self.write(f"{model}/{version}/saved_model.pbtxt", saved_model(arithmetic(float(factor))))

    def start(self, *flags, **options):
        self.server = Server(*flags, **options)
        self.addCleanup(self.server.close)
        return self.server

    def serve(self, *flags):
        return self.start("--model_name=m", f"--model_base_path={self.folder / 'm'}", *flags)

    def config(self, *models):
        """Each is a name, and then the rest of its config."""
        entries = [f'config {{ name: "{name}" base_path: "{self.folder / name}" {rest} }}' for name, rest in models]
        return f"model_config_list {{ {' '.join(entries)} }}"

    def answer(self, path, body=None, **headers):
        status, answer = self.server.ask(path, body, **headers)
        self.assertEqual(status, 200, answer)
        return answer

    def factor(self, model="m"):
        return self.answer(f"{model}:predict", {"instances": [[1, 1]]})["predictions"][0][0]

    def assert_refused(self, path, body, status, cause, **headers):
        got, answer = self.server.ask(path, body, **headers)
        self.assertEqual(got, status, answer)
        self.assertIn(cause, answer["error"])
        self.assertNotIn(str(self.folder), answer["error"])

    def assert_does_not_start(self, flags, cause, status=1):
        with self.assertRaises(RuntimeError) as raised:
            self.start(*flags)
        self.assertIn(f"exit {status}", str(raised.exception))
        self.assertIn(cause, str(raised.exception))


if __name__ == "__main__":  # For the fuzz target.
    Path(sys.argv[1]).write_text(whole_model())
