"""Writes seeds for the fuzzer of the server into a folder: a request of each kind, with its target."""

import gzip
import struct
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
JSON = [
    ("m:predict", '{"instances": [[1, 2.5e-3], [NaN, -Infinity]]}'),
    ("m/versions/1:predict", '{"signature_name": "pair", "instances": [{"a": [1, 2], "b": [3, 4], "spare": 0}]}'),
    ("m/labels/a%2Fb:predict", '{"signature_name": "preset", "inputs": {"a": [[1, 2]]}}'),
    ("m:predict", '{"signature_name": "STRING", "inputs": [["\\u00e9\\ud83d\\ude00", {"b64": "/w=="}]]}'),
    ("m:predict", '{"signature_name": "UINT64", "inputs": [[18446744073709551615], [0]]}'),
    ("m:predict", '{"signature_name": "BOOL", "instances": [true, false]}'),
    ("m:predict", '{"signature_name": "HALF", "inputs": [[], []]}'),
    ("m:classify", '{"signature_name": "classify", "context": {"v": [1.0, 2.0]}, "examples": [{"w": ["a"], "n": 1}]}'),
    ("m:regress", '{"signature_name": "regress", "examples": [{"v": [1.0, 2.0]}]}'),
]
SHAPE = "tensor_shape { dim { size: 1 } dim { size: 2 } }"
TENSORS = {"FLOAT": 'tensor_content: "12345678"', "STRING": 'string_val: "a"', "INT8": "int_val: [1, 2]"}


def encode(message, text):
    schema = "config/config.proto" if message.startswith("config") else "protocol/serving.proto"
    command = ["protoc", f"--encode=thaw.serve.{message}", f"-I{ROOT / 'server'}", f"-I{ROOT / 'src'}", schema]
    return subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout


def with_checksum(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def seeds():
    for path, body in JSON:
        yield f"POST /v1/models/{path}", body.encode()
    yield "POST /v1/models/m:predict", gzip.compress(JSON[0][1].encode(), mtime=0)
    yield from (("GET " + path, b"") for path in ("/v1/models/m/versions/1", "/v1/models/m/metadata", "/readyz"))

    service, spec = "/tensorflow.serving.PredictionService", 'model_spec {{ name: "m" signature_name: "{}" }}'.format
    for name, values in TENSORS.items():
        inputs = f'inputs {{ key: "x" value {{ dtype: DT_{name} {SHAPE} {values} }} }} output_filter: "y"'
        request = encode("proto.PredictRequest", spec(name) + inputs)
        yield f"{service}/Predict", request
    record = bytes([0x32, len(request) + 2, 0x0A, len(request)]) + request
    yield "warm-up", with_checksum(struct.pack("<Q", len(record))) + with_checksum(record)

    example = encode("proto.Example", 'features { feature { key: "v" value { float_list { value: [1, 2] } } } }')
    escaped = "".join(f"\\{byte:03o}" for byte in example)
    examples = f'input {{ example_list_with_context {{ examples: "{escaped}" examples: "" context: "{escaped}" }} }}'
    tasks = ""
    for method in ("classify", "regress"):
        yield f"{service}/{method.title()}", encode("proto.ExamplesRequest", spec(method) + examples)
        tasks += f'tasks {{ {spec(method)} method_name: "tensorflow/serving/{method}" }}'
    yield f"{service}/MultiInference", encode("proto.MultiInferenceRequest", tasks + examples)
    query = encode("proto.ModelRequest", spec("") + 'metadata_field: "signature_def"')
    yield f"{service}/GetModelMetadata", query
    yield "/tensorflow.serving.ModelService/GetModelStatus", query
    model = 'name: "m" base_path: "m" model_version_policy { specific { versions: 1 } } version_labels { key: "a" }'
    yield "config", encode("config.ReloadRequest", f"config {{ model_config_list {{ config {{ {model} }} }} }}")


if __name__ == "__main__":
    for number, (target, body) in enumerate(seeds()):
        (Path(sys.argv[1]) / str(number)).write_bytes(target.encode() + b"\n" + body)
