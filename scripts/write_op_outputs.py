"""Write src/tensorflow/op_outputs.inc, the names and dtypes of each op's outputs, from TensorFlow's own registry."""

import re
from pathlib import Path
from typing import Any

from tensorflow.core.framework import op_def_pb2
from tensorflow.python.client import pywrap_tf_session

TARGET = Path(__file__).resolve().parents[1] / "src/tensorflow/op_outputs.inc"
NEVER_AT_INFERENCE = re.compile(
    r"^_[^S]|^_Sc|Grad|TPU|Dataset|Xla|Boosted|Mkl|Sampler|Sdca|Barrier|Reader|UniformQuant|CSR|Accumul|Collective|Stage"
    r"|SparseCore|TensorForest|Summary|Apply|Rpc|Nccl|Debug|Anonymous|Experimental|Conv2D(And|With)|MatMulWith"
)


def describe(op: Any, output: Any) -> str:
    """NAME:TYPE[*COUNT], where TYPE is a DataType's number or an attribute with an optional =DEFAULT."""
    kind = output.type_attr or output.type_list_attr or str(output.type)
    default = next((attr.default_value.type for attr in op.attr if attr.name == output.type_attr), 0)
    count = f"*{output.number_attr}" if output.number_attr else ""
    return f"{output.name}:{kind}{f'={default}' if default else ''}{count}"


def is_test_op(op: Any) -> bool:
    return any(len(output.name) == 1 and output.name in "ad" for output in op.output_arg[:1])


def main() -> None:
    registry = op_def_pb2.OpList.FromString(pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList()))
    lines = [f"// Written by scripts/{Path(__file__).name}. An op with one output of type T is left out."]
    for op in sorted(registry.op, key=lambda op: str(op.name)):
        outputs = " ".join(describe(op, output) for output in op.output_arg)
        is_usual = re.fullmatch(r"(\w+:T(=1)?)?", outputs)
        if not (is_usual or NEVER_AT_INFERENCE.search(op.name) or is_test_op(op)):
            lines.append(f'{{"{op.name}", "{outputs}"}},')
    TARGET.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
