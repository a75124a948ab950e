"""The runtimes that converted files are meant for. Each opens a file and gives a function from feeds to results."""

import os

import numpy as np


def as_onnx_text(tensor):
    """ONNX Runtime takes strings as Python's objects."""
    tensor = np.char.decode(tensor) if tensor.dtype.kind == "S" else tensor
    return tensor.astype(object) if tensor.dtype.kind == "U" else tensor


def onnx_runtime():
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnx
    import onnxruntime

    def load(path):
        onnx.checker.check_model(str(path), full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
        names = [output.name for output in session.get_outputs()]

        def run(feeds):
            needed = {entry.name: as_onnx_text(feeds[entry.name]) for entry in session.get_inputs()}
            results = (np.char.encode(x.astype(str)) if x.dtype == object else x for x in session.run(names, needed))
            return dict(zip(names, results, strict=True))

        return run

    return load


def openvino_runtime():
    # Importing OpenVINO reports usage statistics, unless it runs in CI.
    os.environ["CI"] = "true"
    import openvino

    def load(path):
        settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
        model = openvino.Core().compile_model(str(path), "CPU", settings)

        def run(feeds):
            needed = {name: feeds[name] for port in model.inputs for name in port.get_names() & set(feeds)}
            results = model(needed)
            return {name: np.array(results[port]) for port in model.outputs for name in port.get_names()}

        return run

    return load


def tflite_runtime():
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    def load(path):
        def start(resolver):
            return Interpreter(model_path=str(path), num_threads=1, experimental_op_resolver_type=resolver)

        runner = start(OpResolverType.AUTO).get_signature_runner()
        inputs, outputs = runner.get_input_details(), runner.get_output_details()

        def run_on(interpreter, feeds):
            for name, entry in inputs.items():
                interpreter.resize_tensor_input(entry["index"], feeds[name].shape, strict=True)
            interpreter.allocate_tensors()
            for name, entry in inputs.items():
                interpreter.set_tensor(entry["index"], feeds[name])
            interpreter.invoke()
            shapes = {entry["index"]: entry["shape"] for entry in interpreter.get_output_details()}

            def fetch(index, dtype, **_):
                # The Python binding cannot hand over a tensor that has no elements.
                return interpreter.get_tensor(index) if shapes[index].all() else np.empty(shapes[index], dtype)

            return {name: fetch(**entry) for name, entry in outputs.items()}

        usual = start(OpResolverType.AUTO)

        def is_empty_batch_of_any_size(name, feed):
            return feed.ndim >= 3 and not feed.size and -1 in inputs[name]["shape_signature"][1:-1]

        def run(feeds):
            # XNNPACK's windows lose the height and width of such a batch, so the manual says to turn it off.
            if any(is_empty_batch_of_any_size(name, feeds[name]) for name in inputs):
                return run_on(start(OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES), feeds)
            try:
                return run_on(usual, feeds)
            except RuntimeError as error:
                # XNNPACK, the default delegate, reports that it cannot take some inputs that have no elements.
                if "XNNPack" not in str(error) or all(feeds[name].size for name in inputs):
                    raise
                return run_on(start(OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES), feeds)

        return run

    return load


# By the extension of their files.
RUNTIMES = {"onnx": onnx_runtime, "xml": openvino_runtime, "tflite": tflite_runtime}
