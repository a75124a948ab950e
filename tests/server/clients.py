"""Calls the model `m` of a server with arrays, by each protocol. It needs tensorflow-serving-api."""

import base64
from typing import Any

import grpc
import numpy as np
import tensorflow as tf
from running import Server
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

Arrays = dict[str, np.ndarray]


def to_json(value: Any) -> Any:
    if isinstance(value, list):
        return [to_json(item) for item in value]
    return {"b64": base64.b64encode(value).decode()} if isinstance(value, bytes) else value


def from_json(value: Any) -> Any:
    if isinstance(value, list):
        return [from_json(item) for item in value]
    return (
        base64.b64decode(value["b64"])
        if isinstance(value, dict)
        else value.encode()
        if isinstance(value, str)
        else value
    )


def as_array(values: Any, like: np.ndarray) -> np.ndarray:
    """JSON has no dtypes, and no axes behind an empty one."""
    array = np.array(values, bytes if like.dtype.kind == "S" else like.dtype)
    array = array.reshape(like.shape) if array.size == like.size == 0 else array
    return array.astype(max(array.dtype, like.dtype, key=lambda dtype: dtype.itemsize))


def open_channel(server: Server) -> grpc.Channel:
    options = {"enable_http_proxy": 0, "max_receive_message_length": -1, "use_local_subchannel_pool": 1}
    named = [(f"grpc.{name}", value) for name, value in options.items()]
    return grpc.insecure_channel(f"127.0.0.1:{server.grpc_port}", named)


def predict_request(signature: str, feeds: Arrays) -> Any:
    request = predict_pb2.PredictRequest(model_spec={"name": "m", "signature_name": signature})
    for key, feed in feeds.items():
        request.inputs[key].CopyFrom(tf.make_tensor_proto(feed.astype(object) if feed.dtype.kind == "S" else feed))
    return request


def results_in(response: Any, expected: Arrays) -> Arrays:
    arrays = {key: tf.make_ndarray(response.outputs[key]) for key in expected}
    return {
        key: as_array(array.tolist(), expected[key]) if array.dtype == object else array
        for key, array in arrays.items()
    }


def through_grpc(server: Server, signature: str, feeds: Arrays, expected: Arrays) -> Arrays:
    with open_channel(server) as channel:
        stub = prediction_service_pb2_grpc.PredictionServiceStub(channel)
        return results_in(stub.Predict(predict_request(signature, feeds)), expected)


def ask(server: Server, request: dict[str, Any]) -> Any:
    status, answer = server.ask("m:predict", request)
    if status != 200:
        raise RuntimeError(f"{status} {answer}")
    return answer


def is_named(value: Any) -> bool:
    return isinstance(value, dict) and "b64" not in value


def through_columns(server: Server, signature: str, feeds: Arrays, expected: Arrays) -> Arrays:
    inputs = {key: to_json(feed.tolist()) for key, feed in feeds.items()}
    outputs = ask(server, {"signature_name": signature, "inputs": inputs})["outputs"]
    return {
        key: as_array(from_json(outputs[key] if is_named(outputs) else outputs), like) for key, like in expected.items()
    }


def through_rows(server: Server, signature: str, feeds: Arrays, expected: Arrays) -> Arrays:
    columns = [to_json(feed.tolist()) for feed in feeds.values()]
    instances = [dict(zip(feeds, row, strict=True)) for row in zip(*columns, strict=True)]
    rows = ask(server, {"signature_name": signature, "instances": instances})["predictions"]
    return {
        key: as_array(from_json([row[key] if is_named(row) else row for row in rows]), like)
        for key, like in expected.items()
    }
