"""Small models in TensorFlow's text format, and the paths of larger ones."""

from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
CASES = TESTS / "conformance" / "cases"
UPSCALER = TESTS.parent / "examples" / "upscale" / "upscale.pb"


def node(name, op, *inputs, **attributes):
    listed = [f"input: '{source}'" for source in inputs]
    listed += [f"attr {{ key: '{key}' value {{ {value} }} }}" for key, value in attributes.items()]
    return f"node {{ name: '{name}' op: '{op}' {' '.join(listed)} }}\n".encode()


def shape_of(sizes):
    return "shape { " + " ".join(f"dim {{ size: {size} }}" for size in sizes) + " }"


def placeholder(name, dtype="FLOAT", shape=None):
    declared = {} if shape is None else dict(shape=shape_of(shape))
    return node(name, "Placeholder", dtype=f"type: DT_{dtype}", **declared)


def constant(name, value):
    return node(name, "Const", value=f"tensor {{ dtype: DT_FLOAT float_val: {value} }}")


def identity(dtype):
    return placeholder("x", dtype) + node("y", "Identity", "x")


ARITHMETIC = placeholder("a") + placeholder("b") + node("sum", "Add", "a", "b") + node("product", "Mul", "sum", "b")

# Options for `load`. The model adds x to a variable, which a checkpoint starts between 0 and 1.
COUNTER = dict(
    path=placeholder("x")
    + node("beta1_power", "VariableV2", dtype="type: DT_FLOAT", shape=shape_of([]))
    + node("added", "AssignAdd", "beta1_power", "x")
    + node("total", "Floor", "added"),
    checkpoint=CASES / "ops/tf1_checkpoint/model.ckpt",
    outputs="total",
)

# While x is positive, it takes its square root: for ever, if x is 1.
ENDLESS = (
    placeholder("x")
    + node("enter", "Enter", "x", frame_name="s: 'loop'")
    + node("merge", "Merge", "enter", "back")
    + node("zero", "Const", "^merge", value="tensor { dtype: DT_FLOAT float_val: 0 }")
    + node("positive", "Greater", "merge", "zero")
    + node("goes_on", "LoopCond", "positive")
    + node("switch", "Switch", "merge", "goes_on")
    + node("root", "Sqrt", "switch:1")
    + node("back", "NextIteration", "root")
    + node("y", "Exit", "switch")
)
