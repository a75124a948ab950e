"""The engines that thaw is held against, each in float32 with a given number of threads.

A peer is imported inside its own functions, so that a process holds one of them only and its memory is that peer's.
"""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]
Run = Callable[[], list[NDArray[Any]]]


@dataclass(frozen=True)
class Job:
    """A frozen graph, what to feed it and what to fetch."""

    model: Path
    inputs: Tensors
    outputs: list[str]


@dataclass(frozen=True)
class Peer:
    module: str
    load: Callable[[Any, Path, Job, int], Run]
    # For a peer that cannot read a frozen graph itself.
    convert: Callable[[Job, Path], None] | None = None


def node_of(name: str) -> str:
    return name.split(":")[0]


def read_graph(path: Path) -> Any:
    return importlib.import_module("tensorflow").compat.v1.GraphDef.FromString(path.read_bytes())


def load_openvino(ov: Any, path: Path, job: Job, threads: int) -> Run:
    # Only the front end can fetch a tensor from within the graph.
    frontend = importlib.import_module("openvino.frontend").FrontEndManager().load_by_framework("tf")
    graph = frontend.load(str(path))
    graph.override_all_outputs([graph.get_place_by_tensor_name(name) for name in job.outputs])
    model = frontend.convert(graph)
    model.reshape({name: list(value.shape) for name, value in job.inputs.items()})
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
    request = ov.Core().compile_model(model, "CPU", settings).create_infer_request()
    return lambda: list(request.infer(job.inputs, share_inputs=True, share_outputs=True).to_tuple())


def convert_to_onnx(job: Job, target: Path) -> None:
    importlib.import_module("tf2onnx").convert.from_graph_def(
        read_graph(job.model),
        input_names=list(job.inputs),
        output_names=job.outputs,
        shape_override={name: list(value.shape) for name, value in job.inputs.items()},
        opset=17,
        output_path=str(target),
    )


def load_onnxruntime(ort: Any, path: Path, job: Job, threads: int) -> Run:
    ort.disable_telemetry_events()
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    session = ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda: session.run(job.outputs, job.inputs)


def load_tensorflow(tf: Any, path: Path, job: Job, threads: int) -> Run:
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(read_graph(path), name="")
    config = tf.compat.v1.ConfigProto(intra_op_parallelism_threads=threads, inter_op_parallelism_threads=1)
    call = tf.compat.v1.Session(graph=graph, config=config).make_callable(job.outputs, list(job.inputs))
    return lambda: call(*job.inputs.values())


def convert_to_litert(job: Job, target: Path) -> None:
    converter = importlib.import_module("tensorflow").compat.v1.lite.TFLiteConverter.from_frozen_graph(
        str(job.model),
        [node_of(name) for name in job.inputs],
        [node_of(name) for name in job.outputs],
        {node_of(name): list(value.shape) for name, value in job.inputs.items()},
    )
    target.write_bytes(converter.convert())


def load_litert(litert: Any, path: Path, job: Job, threads: int) -> Run:
    interpreter = litert.Interpreter(model_path=str(path), num_threads=threads)
    interpreter.allocate_tensors()
    feeds = [port["index"] for port in interpreter.get_input_details()]
    fetches = [port["index"] for port in interpreter.get_output_details()]

    def run() -> list[NDArray[Any]]:
        for index, value in zip(feeds, job.inputs.values(), strict=True):
            interpreter.set_tensor(index, value)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in fetches]

    return run


def load_opencv(cv2: Any, path: Path, job: Job, threads: int) -> Run:
    """OpenCV takes and gives pictures channels-first. Only views are made here, so that costs it no time."""
    cv2.setNumThreads(threads)
    net = cv2.dnn.readNetFromTensorflow(str(path))
    (image,) = job.inputs.values()
    blob = np.ascontiguousarray(np.moveaxis(image, -1, 1))

    # It cannot fetch a node that it has fused away, so it is let off those.
    job.outputs[:] = [name for name in job.outputs if node_of(name) in net.getLayerNames()]
    if not job.outputs:
        raise LookupError("it has none of the outputs")

    def run() -> list[NDArray[Any]]:
        net.setInput(blob)
        results = net.forward([node_of(name) for name in job.outputs])
        return [np.moveaxis(result, 1, -1) if result.ndim > 3 else result for result in results]

    return run


PEERS = {
    "OpenVINO": Peer("openvino", load_openvino),
    "ONNX Runtime": Peer("onnxruntime", load_onnxruntime, convert_to_onnx),
    "TensorFlow": Peer("tensorflow", load_tensorflow),
    "LiteRT": Peer("ai_edge_litert.interpreter", load_litert, convert_to_litert),
    "OpenCV": Peer("cv2", load_opencv),
}
