"""Pickle a model of each kind with the installed release, into a new folder that is named after its version."""

import os
import pickle
from pathlib import Path

import pickled_functions as functions
import thaw
from support import HERE, LIMITS

# A pickle holds absolute paths. These lead into whichever folder the reader works in.
os.chdir(HERE)
MODELS = Path("/proc/self/cwd/models")
GRAPH, CONFIG = MODELS / "doubler.pb", MODELS / "config.pbtxt"
WHOLE_OP = thaw.CustomOp(functions.total, functions.one_scalar, functions.one_integer)

models = dict(
    frozen_file=thaw.load(GRAPH),
    frozen_bytes=thaw.load(GRAPH.read_bytes()),
    config_file=thaw.load(GRAPH, CONFIG),
    config_bytes=thaw.load(GRAPH.read_bytes(), CONFIG.read_bytes()),
    config_file_for_bytes=thaw.load(GRAPH.read_bytes(), CONFIG),
    saved_model=thaw.load(MODELS / "saved_model"),
    signature=thaw.load(MODELS / "saved_model", signature="shifted"),
    tags=thaw.load(MODELS / "saved_model", tags=["other", "small"]),
    checkpoint=thaw.load(MODELS / "counter.pb", checkpoint=MODELS / "counter.ckpt", outputs="total"),
    checkpoint_for_bytes=thaw.load(
        (MODELS / "counter.pb").read_bytes(), None, MODELS / "counter.ckpt", outputs="total"
    ),
    meta_graph=thaw.load(MODELS / "counter.ckpt.meta", outputs="total"),
    cut=thaw.load(MODELS / "difference.pbtxt", inputs="gap", outputs="out:0", shapes={"gap": [None, 2]}),
    limits=thaw.load(MODELS / "loop.pbtxt", limits=LIMITS),
    custom_kernel=thaw.load(MODELS / "custom.pbtxt", custom_ops={"Mine": thaw.CustomOp(functions.product)}),
    custom_op=thaw.load(MODELS / "custom.pbtxt", custom_ops={"Mine": WHOLE_OP}),
    assets=thaw.load(GRAPH, assets=MODELS),
    ranges=thaw.load(MODELS / "separable.pbtxt", ranges=HERE / "ranges/1.json"),
    one_signature=thaw.load(MODELS / "saved_model").signatures["shifted"],
)

folder = HERE / "pickles" / thaw.__version__
folder.mkdir()
for name, model in models.items():
    (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
    (folder / f"protocol_{protocol}.pickle").write_bytes(pickle.dumps(models["custom_op"], protocol))
(folder / "records.pickle").write_bytes(pickle.dumps((models["cut"].inputs[0], thaw.Error("cause"))))
