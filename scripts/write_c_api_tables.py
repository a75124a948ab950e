"""Write the generated files in libtensorflow/: the signatures of TensorFlow's ops, and the functions that thaw lacks.

It needs TensorFlow and tensorflow-text, and takes the folder that holds the real libtensorflow.so.2.
"""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tensorflow as tf
import tensorflow_text  # noqa: F401 (It registers its ops.)
from google.protobuf import text_format
from tensorflow.core.framework import op_def_pb2, types_pb2
from tensorflow.python.client import pywrap_tf_session
from tensorflow.python.framework import test_ops

FOLDER = Path(__file__).resolve().parents[1] / "libtensorflow"
ORIGIN = f"Written by scripts/{Path(__file__).name}."
# Those whose every function our headers declare, so that bindings compile.
PUBLIC_HEADERS = {"c_api.h": "unimplemented.inc", "eager/c_api.h": "eager/unimplemented.inc"}
# Types that a call passes otherwise than an integer or a pointer.
BY_VALUE = {"void", "float", "double", "TF_Output", "TF_Input", "TF_StringView", "TF_Buffer", "TF_WhileParams"}


def spell_op(op: Any) -> str:
    """An OpDef as text, with the field names of thaw_c_api.proto, and without its name and its allowed values."""
    kept = op_def_pb2.OpDef(input_arg=op.input_arg, output_arg=op.output_arg, attr=op.attr, is_stateful=op.is_stateful)
    for argument in [*kept.input_arg, *kept.output_arg]:
        for field in ("description", "experimental_full_type", "handle_data"):
            argument.ClearField(field)
    for attribute in kept.attr:
        for field in ("description", "allowed_values", "has_minimum", "minimum"):
            attribute.ClearField(field)
    text = str(text_format.MessageToString(kept, as_one_line=True))
    text = re.sub(r"\b(DT_\w+)\b(?!\")", lambda name: str(types_pb2.DataType.Value(name[1])), text)
    for theirs, ours in {"input_arg {": "in {", "output_arg {": "out {", "default_value {": "preset {"}.items():
        text = text.replace(theirs, ours)
    return re.sub(r'("(?:[^"\\]|\\.)*")|(?<=[:{}]) | (?=[{}])', lambda match: match[1] or "", text)


def write_op_signatures() -> None:
    registry = op_def_pb2.OpList.FromString(pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList()))
    # These are there for TensorFlow's own tests, or for what its optimizers make of a graph.
    for_tests = set(dir(test_ops)) - set(dir(tf.raw_ops))
    ops = [op for op in registry.op if op.name not in for_tests and not re.match(r"_(Mkl|Xla|TPU)", op.name)]
    lines = [f'{{"{op.name}", R"op({spell_op(op)})op"}},' for op in sorted(ops, key=lambda op: str(op.name))]
    (FOLDER / "op_signatures.inc").write_text("\n".join([f"// {ORIGIN}", *lines, ""]))


@dataclass
class Prototype:
    header: str
    result: str
    parameters: list[str]


def without_name(parameter: str) -> str:
    if "(" in parameter:
        return re.sub(r"\(\s*\*\s*\w+\s*\)", "(*)", parameter)
    unnamed = re.sub(r"(?<=[\w*&])\s*\b(?!(?:int|char|const)\b)\w+$", "", parameter)
    return parameter if unnamed in ("const", "struct") else unnamed


def read_prototypes(root: Path) -> dict[str, Prototype]:
    found = {}
    for header in sorted(root.rglob("*.h")):
        code = re.sub(r"//.*|/\*(?s:.*?)\*/|^#.*|\bTF_CAPI_EXPORT\b|\bextern\b", "", header.read_text(), flags=re.M)
        for result, name, listed in re.findall(r"(?<=[;{}])([\w\s*]+?)\b(TFE?_\w+)\(([^;{}]*)\)\s*(?=;)", ";" + code):
            parts = re.findall(r"(?:[^,()]|\([^()]*\))+", " ".join(listed.split()))
            if result.split() and "return" not in result:
                parameters = [without_name(part.strip()) for part in parts if part.strip() != "void"]
                found[name] = Prototype(str(header.relative_to(root)), " ".join(result.split()), parameters)
    return found


def exported_functions(libraries: Path) -> set[str]:
    files = [libraries / "libtensorflow.so.2", libraries / "libtensorflow_framework.so.2"]
    table = subprocess.run(["nm", "--dynamic", "--defined-only", *files], capture_output=True, text=True, check=True)
    return set(re.findall(r" [TW] (TFE?_\w+)", table.stdout))


def erased(kind: str) -> str:
    plain = kind.removeprefix("const ")
    return plain if plain in BY_VALUE else "Word"


def stub(name: str, prototype: Prototype | None) -> str:
    """Only what places the status and the result matters to a function that reads nothing else."""
    parameters = prototype.parameters if prototype else []
    result = erased(prototype.result) if prototype else "Word"
    if "TF_Status*" not in parameters or "..." in parameters:
        return f"WITHOUT_STATUS({result}, {name})"
    before = parameters[: len(parameters) - parameters[::-1].index("TF_Status*") - 1]
    return f"WITH_STATUS({', '.join([result, name, *map(erased, before), 'TF_Status* status'])})"


def write_unimplemented(libraries: Path) -> None:
    theirs = read_prototypes(Path(tf.sysconfig.get_include()) / "tensorflow/c")
    ours = FOLDER / "include/tensorflow/c"
    lacking = sorted(exported_functions(libraries) - read_prototypes(ours).keys())
    stubs = [stub(name, theirs.get(name)) for name in lacking]
    (FOLDER / "unimplemented.inc").write_text("\n".join([f"// {ORIGIN}", *stubs, ""]))
    for header, file in PUBLIC_HEADERS.items():
        declared = [(name, theirs[name]) for name in lacking if name in theirs and theirs[name].header == header]
        lines = [f"{its.result} {name}({', '.join(its.parameters) or 'void'});" for name, its in declared]
        (ours / file).write_text(
            "\n".join([f"/* {ORIGIN} These link, and only report TF_UNIMPLEMENTED. */", *lines, ""])
        )
    print("No header declares:", *(name for name in lacking if name not in theirs))


if __name__ == "__main__":
    write_op_signatures()
    write_unimplemented(Path(sys.argv[1]))
