"""Text graphs with any attributes, for tests that need odd ones."""


def _value(value):
    if isinstance(value, bool):
        return f"b: {str(value).lower()}"
    if isinstance(value, int):
        return f"i: {value}"
    if isinstance(value, float):
        return f"f: {value}"
    if isinstance(value, list):
        return f"list {{ i: {value} }}"
    if value.startswith("DT_"):
        return f"type: {value}"
    return value if value.endswith("}") else f's: "{value}"'


def op(name, kind, *inputs, field="node", **attributes):
    """An attribute that ends in a brace is taken as it is spelled."""
    reads = " ".join(f'input: "{source}"' for source in inputs)
    spelled = " ".join(f'attr {{ key: "{key}" value {{ {_value(value)} }} }}' for key, value in attributes.items())
    return f'{field} {{ name: "{name}" op: "{kind}" {reads} {spelled} }}\n'


def filled(name, shape, *values, dtype="DT_FLOAT", after=(), field="node"):
    """A constant, in which the last value repeats."""
    holder = {"DT_FLOAT": "float", "DT_INT64": "int64", "DT_STRING": "string", "DT_BOOL": "bool"}.get(dtype, "int")
    dims = " ".join(f"dim {{ size: {size} }}" for size in shape)
    spelled = " ".join(f"{holder}_val: {value!r}" for value in values)
    tensor = f"tensor {{ dtype: {dtype} tensor_shape {{ {dims} }} {spelled} }}"
    return op(name, "Const", *after, field=field, dtype=dtype, value=tensor)


def ints(name, values, **options):
    """An int64 scalar or vector."""
    is_vector = isinstance(values, list)
    shape, values = ([len(values)], values) if is_vector else ([], [values])
    return filled(name, shape, *values, **{"dtype": "DT_INT64", **options})


def function(name, nodes, result):
    """It takes x, and gives one float tensor. The nodes are written with field="node_def"."""
    signature = f'name: "{name}" input_arg {{ name: "x" type: DT_FLOAT }} output_arg {{ name: "y" type: DT_FLOAT }}'
    return f'function {{ signature {{ {signature} }} {nodes} ret {{ key: "y" value: "{result}" }} }}\n'


def loop(start, condition, step, frame="loop"):
    """A loop on one value, which ends in `frame`/exit.

    `condition` reads `frame`/merge and makes `frame`/goes_on. `step` reads `frame`/now and makes `frame`/step.
    """
    return (
        op(f"{frame}/enter", "Enter", start, frame_name=frame)
        + op(f"{frame}/merge", "Merge", f"{frame}/enter", f"{frame}/next")
        + condition
        + op(f"{frame}/cond", "LoopCond", f"{frame}/goes_on")
        + op(f"{frame}/switch", "Switch", f"{frame}/merge", f"{frame}/cond")
        + op(f"{frame}/now", "Identity", f"{frame}/switch:1")
        + step
        + op(f"{frame}/next", "NextIteration", f"{frame}/step")
        + op(f"{frame}/exit", "Exit", f"{frame}/switch")
    )
