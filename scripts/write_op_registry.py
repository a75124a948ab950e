"""Write op_outputs.inc and op_attributes.inc from the registry of TensorFlow's and tensorflow-text's ops."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow_text  # noqa: F401 (It registers its ops.)
from tensorflow.core.framework import op_def_pb2
from tensorflow.python.client import pywrap_tf_session

FOLDER = Path(__file__).resolve().parents[1] / "src/frontends/tensorflow/formats"
NEVER_AT_INFERENCE = re.compile(
    r"^_[^S]|^_Sc|Grad|TPU|Dataset|Xla|Boosted|Mkl|Sampler|Sdca|Barrier|Reader|UniformQuant|CSR|Accumul|Collective|Stage"
    r"|SparseCore|TensorForest|Summary|Apply|Rpc|Nccl|Debug|Anonymous|Experimental|Conv2D(And|With)|MatMulWith"
)
TRANSLATED_EVEN_SO = re.compile(
    r"^_Fused|^[A-Z]\w*Grad(V[23]|A)?$|^Debug\w*Identity|^AccumulateN|^(Prevent|Stop)Gradient"
    r"|^BroadcastGradientArgs|^MaxPoolGradWithArgmax|^CropAndResizeGradImage"
    r"|^Anonymous\w*HashTable|^Xla(\w*Sort|Scatter)$"
    r"|^Xla(Conv|Dot|Dynamic|Einsum|Gather|OptimizationBarrier|Pad|Reduce$|ReduceWindow|Sharding|VariadicReduce)"
)


def describe_output(op: Any, output: Any) -> str:
    """NAME:TYPE[*COUNT], where TYPE is a DataType's number or an attribute with an optional =DEFAULT.

    A default of 0 is an empty list.
    """
    kind = output.type_attr or output.type_list_attr or str(output.type)
    default = next((attr.default_value.type for attr in op.attr if attr.name == output.type_attr), 0)
    if any(attr.name == output.type_list_attr and attr.HasField("default_value") for attr in op.attr):
        return f"{output.name}:{kind}=0"
    count = f"*{output.number_attr}" if output.number_attr else ""
    return f"{output.name}:{kind}{f'={default}' if default else ''}{count}"


def spell_default(value: Any) -> str | None:
    """None for a default that has no plain spelling, so that no value counts as it."""
    kind = value.WhichOneof("value")
    if kind == "list":
        return (
            None if any(field.name != "i" for field, _ in value.list.ListFields()) else ",".join(map(str, value.list.i))
        )
    if kind == "shape":
        return "" if value.shape.unknown_rank else None
    if kind == "s":
        return str(value.s.decode()) if re.fullmatch(rb"\w*", value.s) else None
    if kind == "f":
        return f"{value.f:g}"
    return str(int(getattr(value, kind))) if kind in ("i", "b", "type") else None


def describe_attribute(op: Any, attribute: Any) -> str:
    """<NAME for a count or a dtype of inputs, >NAME for a dtype of outputs, and otherwise NAME[=DEFAULT]."""
    name = str(attribute.name)
    if any(name in (given.type_attr, given.type_list_attr, given.number_attr) for given in op.input_arg):
        return f"<{name}"
    if any(name in (output.type_attr, output.type_list_attr) for output in op.output_arg):
        return f">{name}"
    default = spell_default(attribute.default_value)
    return name if default is None else f"{name}={default}"


def is_test_op(op: Any) -> bool:
    return any(len(output.name) == 1 and output.name in "ad" for output in op.output_arg[:1])


def write(file: str, usual: str, note: str, descriptions: Mapping[str, str]) -> None:
    lines = [f"// Written by scripts/{Path(__file__).name}. {note}"]
    lines += [f'{{"{op}", "{words}"}},' for op, words in sorted(descriptions.items()) if not re.fullmatch(usual, words)]
    (FOLDER / file).write_text("\n".join(lines) + "\n")


def main() -> None:
    registry = op_def_pb2.OpList.FromString(pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList()))
    outputs, attributes = {}, {}
    for op in registry.op:
        if NEVER_AT_INFERENCE.search(op.name) and not TRANSLATED_EVEN_SO.search(op.name):
            continue
        if not is_test_op(op):
            outputs[op.name] = " ".join(describe_output(op, output) for output in op.output_arg)
        attributes[op.name] = " ".join(describe_attribute(op, attribute) for attribute in op.attr)
    write("op_outputs.inc", r"\w+:T(=1)?", "An op with one output of type T is left out.", outputs)
    write("op_attributes.inc", r"(<T)?", "An op with no attribute but the T of its inputs is left out.", attributes)


if __name__ == "__main__":
    main()
