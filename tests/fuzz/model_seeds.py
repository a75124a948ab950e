"""Writes seeds for the model fuzzer into a folder: one for each output of each conformance case.

model/trial.h has the format. Messages are handled as lists of (field number, value), so this needs no protobuf.
"""

import sys
from pathlib import Path

CONFORMANCE = Path(__file__).resolve().parents[1] / "conformance"
sys.path.insert(0, str(CONFORMANCE))
import casekit  # noqa: E402

LARGEST_SEED = 48 << 10
# The collections and the signature that say what runs at load.
LOADING_KEYS = (b"__saved_model_init_op", b"saved_model_main_op", b"legacy_init_op", b"local_variables")
DTYPES = {
    "f4": 1,
    "f8": 2,
    "i4": 3,
    "u1": 4,
    "i2": 5,
    "i1": 6,
    "c8": 8,
    "i8": 9,
    "b1": 10,
    "u2": 17,
    "c16": 18,
    "f2": 19,
}


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def encode(*fields):
    return b"".join(
        varint(number << 3) + varint(value)
        if isinstance(value, int)
        else varint(number << 3 | 2) + varint(len(value)) + value
        for number, value in fields
    )


def decode(data):
    """For messages whose fields are all varints or have a length."""
    fields, position = [], 0

    def take_varint():
        nonlocal position
        number, shift = 0, 0
        while True:
            number, shift, position = number | (data[position] & 127) << shift, shift + 7, position + 1
            if data[position - 1] < 128:
                return number

    while position < len(data):
        tag, value = take_varint(), take_varint()
        if tag & 7 == 2:
            value, position = data[position : position + value], position + value
        fields.append((tag >> 3, value))
    return fields


def values(data, number):
    return [value for found, value in decode(data) if found == number]


def tensor(array):
    shape = (2, encode(*((2, encode((1, size))) for size in array.shape)))
    if array.dtype.kind in "SU":
        return encode((1, 7), shape, *((8, item if isinstance(item, bytes) else item.encode()) for item in array.flat))
    return encode((1, DTYPES.get(array.dtype.str[1:], 0)), shape, (4, array.tobytes()))


def run_node(checkpoint, fetches, feeds):
    attributes = ((5, encode((1, name.encode()), (2, encode((8, tensor(array)))))) for name, array in feeds.items())
    return encode((1, checkpoint.encode()), (2, b"_Run"), *((3, name.encode()) for name in fetches), *attributes)


def node_of(name):
    return name.lstrip("^").partition(":")[0]


def slices(graph, outputs, feeds):
    """For each output, a meta graph of only the nodes that it needs."""
    nodes = {values(node, 1)[0].decode(): node for node in values(graph, 1)}
    others = [field for field in decode(graph) if field[0] != 1]
    for output in outputs:
        needed, pending = {}, [node_of(output)]
        while pending:
            if (name := pending.pop()) in nodes and name not in needed:
                needed[name] = nodes[name]
                pending += [node_of(source.decode()) for source in values(nodes[name], 3)]
        fed = {name: array for name, array in feeds.items() if node_of(name) in needed}
        kept = [*needed.values(), run_node("none", [output], fed)]
        yield encode((2, encode(*((1, node) for node in kept), *others)))


def with_variables(meta_graph, checkpoint, case, feeds):
    run = run_node(str(checkpoint.relative_to(CONFORMANCE / "cases")), case["outputs"], feeds)
    graph = values(meta_graph, 2)[0] + encode((1, run))
    keys = {case.get("signature", "").encode(), *LOADING_KEYS}
    named = [
        (number, entry) for number in (4, 5) for entry in values(meta_graph, number) if values(entry, 1)[0] in keys
    ]
    saver_and_objects = [field for field in decode(meta_graph) if field[0] in (3, 7)]
    return encode((2, graph), *named, *saver_and_objects)


def seeds_of(folder):
    case = casekit.read_case(folder)
    model = folder / case["model"]
    feeds = casekit.read_tensors(folder / case["runs"][0]["inputs"])
    if (model / "saved_model.pb").exists():
        meta_graph = values((model / "saved_model.pb").read_bytes(), 2)[0]
        yield with_variables(meta_graph, model / "variables/variables", case, feeds)
    elif model.suffix == ".meta":
        yield with_variables(model.read_bytes(), model.with_suffix(""), case, feeds)
    elif model.suffix == ".pb" and "config" not in case:
        yield from slices(model.read_bytes(), case["outputs"], feeds)


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.mkdir(parents=True, exist_ok=True)
    for folder in casekit.find_cases([CONFORMANCE / "cases"]):
        for index, seed in enumerate(seeds_of(folder)):
            if len(seed) <= LARGEST_SEED:
                (target / f"{folder.parent.name}-{folder.name}-{index}").write_bytes(seed)
