"""The gRPC API, through the stubs of tensorflow-serving-api, which it needs."""

import json
import os
import shutil
import signal
import subprocess
import unittest

import grpc
import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from running import PATIENCE, wait_until
from support import DTYPES, MANY_STEPS, ServerTest
from tensorflow.core.framework import types_pb2
from tensorflow_serving.apis import (
    classification_pb2,
    get_model_metadata_pb2,
    get_model_status_pb2,
    inference_pb2,
    model_management_pb2,
    model_service_pb2_grpc,
    predict_pb2,
    prediction_log_pb2,
    prediction_service_pb2_grpc,
    regression_pb2,
)

Code = grpc.StatusCode
ROW = np.float32([[1, 2]])


def predict_request(signature="", spec=(), **inputs):
    request = predict_pb2.PredictRequest(model_spec={"name": "m", "signature_name": signature, **dict(spec)})
    for key, value in inputs.items():
        request.inputs[key].CopyFrom(tf.make_tensor_proto(value))
    return request


def example(*values):
    features = {"v": tf.train.Feature(float_list={"value": values})} if values else {}
    return tf.train.Example(features={"feature": features})


class GrpcTest(ServerTest):
    def open(self, target=None, credentials=None):
        target = target or f"127.0.0.1:{self.server.grpc_port}"
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        self.channel = (
            grpc.secure_channel(target, credentials, options) if credentials else grpc.insecure_channel(target, options)
        )
        self.addCleanup(self.channel.close)
        self.stub = prediction_service_pb2_grpc.PredictionServiceStub(self.channel)
        self.models = model_service_pb2_grpc.ModelServiceStub(self.channel)

    def serve(self, *flags):
        super().serve(*flags)
        self.open()

    def code(self):
        return self.stub.Predict.future(predict_request(x=ROW), timeout=PATIENCE).code()

    def assert_fails(self, method, request, code, cause, timeout=PATIENCE):
        call = method.future(request, timeout=timeout)
        self.assertEqual(call.code(), code, call.details())
        self.assertIn(cause, call.details())


class Methods(GrpcTest):
    def test_predict(self):
        self.serve()
        response = self.stub.Predict(predict_request(x=ROW))
        self.assertEqual(response.outputs["y"].float_val, [2, 4])
        spec = response.model_spec
        self.assertEqual((spec.name, spec.version.value, spec.signature_name), ("m", 1, "serving_default"))
        request = predict_request("pair", {"version": {"value": 1}}, a=ROW, b=ROW)
        request.output_filter.append("sum")
        self.assertEqual(list(self.stub.Predict(request).outputs), ["sum"])

    def test_each_dtype_comes_back_exactly(self):
        for is_packed in (False, True):
            self.serve(f"--enable_serialization_as_tensor_content={is_packed}")
            for name in DTYPES:
                dtype = tf.as_dtype(types_pb2.DataType.Value(f"DT_{name}"))
                values = (
                    np.array([[b"", b"\xff"]], object)
                    if name == "STRING"
                    else np.array([[0, -3]]).astype(dtype.as_numpy_dtype)
                )
                output = self.stub.Predict(predict_request(name, x=values)).outputs["y"]
                np.testing.assert_array_equal(tf.make_ndarray(output), values, strict=True)
                self.assertEqual(bool(output.tensor_content), is_packed and name != "STRING")

    def test_mistakes_have_tensorflow_servings_codes(self):
        self.serve("--max_request_bytes=1K")
        filtered, short, bomb = (predict_request("FLOAT", x=values) for values in (ROW, ROW, np.float32([1])))
        filtered.output_filter.append("z")
        short.inputs["x"].tensor_shape.dim[0].size = 2
        bomb.inputs["x"].tensor_shape.dim[0].size = 1 << 20
        for request, code, cause in [
            (predict_pb2.PredictRequest(), Code.INVALID_ARGUMENT, "names no model"),
            (predict_request(spec={"name": "é" * 300}), Code.NOT_FOUND, "Latest(éé"),
            (predict_request(spec={"version": {}}), Code.NOT_FOUND, "Specific(m, 0)"),
            (predict_request(spec={"version_label": "x"}), Code.INVALID_ARGUMENT, "label"),
            (predict_request("nothing"), Code.FAILED_PRECONDITION, "no signature"),
            (predict_request(), Code.INVALID_ARGUMENT, "lacks the input 'x'"),
            (predict_request(x=ROW, z=ROW), Code.INVALID_ARGUMENT, "no input 'z'"),
            (predict_request(x=np.float64(ROW)), Code.INVALID_ARGUMENT, "float64"),
            (predict_request(x=np.zeros((1000, 2), "f4")), Code.RESOURCE_EXHAUSTED, "larger than max"),
            (filtered, Code.INVALID_ARGUMENT, "no output 'z'"),
            (short, Code.INVALID_ARGUMENT, "holds 8 bytes"),
            (bomb, Code.RESOURCE_EXHAUSTED, "--max_request_bytes"),
        ]:
            self.assert_fails(self.stub.Predict, request, code, cause)
        raw = self.channel.unary_unary("/tensorflow.serving.PredictionService/Predict")
        self.assert_fails(raw, b"\x12\x00" * 500, Code.RESOURCE_EXHAUSTED, "once it is read")
        self.assert_fails(raw, b"\xff", Code.INVALID_ARGUMENT, "no PredictRequest")
        self.assert_fails(self.channel.unary_unary("/no.Such/Method"), b"", Code.UNIMPLEMENTED, "no method")

    def test_examples(self):
        self.serve()
        examples = {"example_list_with_context": {"examples": [example(1, 2), example()], "context": example(7, 1)}}
        specs = {name: {"name": "m", "signature_name": name} for name in ("classify", "regress")}
        classified = self.stub.Classify(
            classification_pb2.ClassificationRequest(model_spec=specs["classify"], input=examples)
        )
        classes = [[(one.label, one.score) for one in row.classes] for row in classified.result.classifications]
        self.assertEqual(classes, [[("1", 1), ("2", 2)], [("7", 7), ("1", 1)]])
        regressed = self.stub.Regress(regression_pb2.RegressionRequest(model_spec=specs["regress"], input=examples))
        self.assertEqual([one.value for one in regressed.result.regressions], [3, 8])
        tasks = [{"model_spec": spec, "method_name": f"tensorflow/serving/{name}"} for name, spec in specs.items()]
        first, second = self.stub.MultiInference(
            inference_pb2.MultiInferenceRequest(tasks=tasks, input=examples)
        ).results
        self.assertEqual((first.classification_result, second.regression_result), (classified.result, regressed.result))

    def test_status_metadata_and_health(self):
        self.serve()
        spec = {"name": "m"}
        (status,) = self.models.GetModelStatus(
            get_model_status_pb2.GetModelStatusRequest(model_spec=spec)
        ).model_version_status
        self.assertEqual((status.version, status.state), (1, status.AVAILABLE))
        request = get_model_metadata_pb2.GetModelMetadataRequest(model_spec=spec, metadata_field=["signature_def"])
        signatures = get_model_metadata_pb2.SignatureDefMap()
        self.assertTrue(self.stub.GetModelMetadata(request).metadata["signature_def"].Unpack(signatures))
        info = signatures.signature_def["serving_default"].inputs["x"]
        self.assertEqual((info.name, tf.TensorShape(info.tensor_shape).as_list()), ("x:0", [None, 2]))
        self.assertEqual(self.channel.unary_unary("/grpc.health.v1.Health/Check")(b""), b"\x08\x01")

    def test_a_config_is_taken_only_if_a_flag_allows_it(self):
        self.write_version(1, 3, "n")
        request = model_management_pb2.ReloadConfigRequest()
        text_format.Parse(self.config(("n", "")), request.config)
        self.serve()
        self.assert_fails(
            self.models.HandleReloadConfigRequest, request, Code.PERMISSION_DENIED, "--allow_config_reload"
        )
        self.assertEqual(self.code(), Code.OK)
        self.serve("--allow_config_reload")
        self.assertEqual(self.models.HandleReloadConfigRequest(request).status.error_code, 0)
        self.assertEqual((self.factor("n"), self.code()), (3, Code.NOT_FOUND))

    def test_no_request_reads_the_checkpoint(self):
        module, scalar = tf.Module(), [tf.TensorSpec([], name="x")]
        module.tally, module.weight = tf.Variable(0.0), tf.Variable(3.0)
        add = tf.function(lambda x: module.tally.assign_add(x), scalar)
        read = tf.function(lambda x: module.tally + module.weight * x, scalar)
        tf.saved_model.save(module, str(self.folder / "m/2"), {"add": add, "read": read})
        self.serve("--file_system_poll_wait_seconds=0")
        shutil.rmtree(self.folder / "m")
        answers = [self.stub.Predict(predict_request(name, x=1.0)) for name in ("add", "read")]
        self.assertEqual([answer.outputs["output_0"].float_val for answer in answers], [[1], [4]])

    def test_a_warm_up_file_is_replayed(self):
        def write_records(index):
            file = self.write("m/1/assets.extra/tf_serving_warmup_requests", "")
            log = prediction_log_pb2.PredictionLog(
                predict_log={"request": predict_request("lookup", {"name": ""}, index=[index])}
            )
            with tf.io.TFRecordWriter(str(file)) as writer:
                writer.write(log.SerializeToString())

        write_records(3)
        self.assert_does_not_start([f"--model_base_path={self.folder / 'm'}"], "tf_serving_warmup_requests: ")
        write_records(2)
        self.serve()
        self.assertEqual(self.code(), Code.OK)


class Transport(GrpcTest):
    def test_overload_cancellation_and_deadlines(self):
        self.serve(MANY_STEPS, "--max_pending_requests=1")
        endless = predict_request("count", limit=np.int64(1 << 60))
        call = self.stub.Predict.future(endless)
        for _ in range(10_000):
            if self.code() == Code.RESOURCE_EXHAUSTED:
                break
            call = self.stub.Predict.future(endless) if call.done() else call
        self.assertEqual(self.code(), Code.RESOURCE_EXHAUSTED)
        call.cancel()
        wait_until(lambda: self.code() == Code.OK)
        self.assert_fails(self.stub.Predict, endless, Code.DEADLINE_EXCEEDED, "eadline", timeout=0.5)
        wait_until(lambda: self.code() == Code.OK)

    def test_sigterm_drains(self):
        batching = self.write("batching", "batch_timeout_micros { value: 2000000 }")
        self.serve("--enable_batching", f"--batching_parameters_file={batching}", "--max_pending_requests=1")
        calls = [self.stub.Predict.future(predict_request(x=ROW)) for _ in range(2)]
        wait_until(lambda: any(call.done() for call in calls))
        self.server.process.send_signal(signal.SIGTERM)
        self.assertEqual({call.code() for call in calls}, {Code.OK, Code.RESOURCE_EXHAUSTED})
        self.assertEqual(self.server.process.wait(), 0)

    def test_it_stops_well_while_a_call_outlives_its_connection(self):
        self.serve("--allow_config_reload")
        pipe = self.write_version(1, 3, "n").parent / "assets.extra/tf_serving_warmup_requests"
        pipe.parent.mkdir()
        os.mkfifo(pipe)
        request = model_management_pb2.ReloadConfigRequest()
        text_format.Parse(self.config(("n", "")), request.config)
        call = self.models.HandleReloadConfigRequest.future(request)
        with pipe.open("w"):  # The load cannot end before this does.
            call.cancel()
            self.channel.close()
            self.server.process.send_signal(signal.SIGTERM)
            self.assertRaises(subprocess.TimeoutExpired, self.server.process.wait, 1)
        self.assertEqual(self.server.process.wait(), 0)

    def test_connections_and_a_unix_socket(self):
        self.serve("--max_connections=1", f"--grpc_socket_path={self.folder / 'socket'}")
        self.assertEqual(self.code(), Code.OK)
        first = self.channel
        self.open(f"unix:{self.folder / 'socket'}")
        self.assertEqual(self.code(), Code.UNAVAILABLE)
        self.assert_does_not_start(
            [self.folder / "m", f"--grpc_socket_path={self.folder / 'socket'}"], "already in use"
        )
        first.close()
        wait_until(lambda: self.code() == Code.OK)

    def certificate(self, name):
        key, certificate = self.folder / f"{name}.key", self.folder / f"{name}.pem"
        subject = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
        command = [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            *subject,
            "-keyout",
            key,
            "-out",
            certificate,
        ]
        subprocess.run(command, check=True, capture_output=True)
        return key.read_bytes(), certificate.read_bytes()

    def test_tls_with_client_certificates(self):
        server, client, stranger = map(self.certificate, ("server", "client", "stranger"))
        fields = {"server_key": server[0], "server_cert": server[1], "custom_ca": client[1]}
        config = " ".join(f"{name}: {json.dumps(pem.decode())}" for name, pem in fields.items())
        for verifies in (False, True):
            self.serve(f"--ssl_config_file={self.write('ssl', f'{config} client_verify: {verifies}')}")
            self.assertEqual(self.code(), Code.UNAVAILABLE)
            for keys in (client, stranger, ()):
                self.open(credentials=grpc.ssl_channel_credentials(server[1], *keys))
                self.assertEqual(self.code(), Code.UNAVAILABLE if verifies and keys != client else Code.OK)
            self.assertRegex(self.server.log(), "warning: REST is on .* without TLS")


if __name__ == "__main__":
    unittest.main()
