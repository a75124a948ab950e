"""The REST API's routes and bodies."""

import base64
import gzip
import json
import math
import subprocess

from support import ServerTest, arithmetic, op, saved_model, signature, with_state


class Predict(ServerTest):
    def setUp(self):
        super().setUp()
        self.serve()

    def outputs(self, name, inputs):
        return self.answer("m:predict", {"signature_name": name, "inputs": inputs})["outputs"]

    def test_curl(self):
        url = f"http://127.0.0.1:{self.server.rest_port}/v1/models/m:predict"
        command = ["curl", "--silent", "--fail", "--noproxy", "*", "-d", '{"instances": [[1, 2.5]]}', url]
        self.assertEqual(subprocess.check_output(command), b'{"predictions":[[2.0,5.0]]}\n')

    def test_rows_and_columns(self):
        self.assertEqual(self.answer("m:predict", {"instances": [{"x": [1, 2]}]}), {"predictions": [[2, 4]]})
        self.assertEqual(self.answer("m/versions/1:PREDICT", {"inputs": [[1, 2]]}), {"outputs": [[2, 4]]})
        rows = [{"a": [5, 6], "b": [1, 2]}, {"b": [0, 0], "a": [1, 1]}]
        self.assertEqual(
            self.answer("m:predict", {"instances": rows, "signature_name": "pair"})["predictions"],
            [{"sum": [6, 8], "gap": [4, 4]}, {"sum": [1, 1], "gap": [1, 1]}],
        )
        columns = {"a": [[5, 6]], "b": [[1, 2]], "spare": [0], "other": 1}
        self.assertEqual(self.outputs("pair", columns), {"sum": [[6, 8]], "gap": [[4, 4]]})
        self.assertEqual(self.outputs("size", [[1, 2]]), 2)

    def test_an_input_left_out_has_its_default(self):
        self.assertEqual(self.outputs("preset", {"a": [[1, 2]]}), [[8, 9]])
        self.assertEqual(self.outputs("preset", {"a": [[1, 2]], "b": [[1, 1]]}), [[2, 3]])
        misspelled = {"signature_name": "preset", "inputs": {"a": [[1, 2]], "B": [[1, 1]]}}
        self.assert_refused("m:predict", misspelled, 400, "no input 'B'")

    def test_each_dtype_comes_back_exactly(self):
        for name, values in {
            "FLOAT": [0.1, 1e-7, 3.4028235e38, math.inf, -math.inf],
            "DOUBLE": [[0.1 + 0.2, 5e-324], [1.7976931348623157e308, -2.2250738585072014e-308]],
            "HALF": [0.5, 65504.0],
            "BFLOAT16": [1.5],
            "INT8": [-128, 127],
            "UINT16": 65535,
            "INT64": [-(2**63), 2**63 - 1],
            "UINT64": [2**64 - 1],
            "BOOL": [[True], [False]],
            "STRING": ["", 'a "b"\n\0', "é\U0001f600"],
            "INT32": [[], []],
        }.items():
            self.assertEqual(repr(self.outputs(name, values)), repr(values))
        self.assertTrue(math.isnan(self.outputs("FLOAT", math.nan)))

    def test_bytes_are_base64(self):
        binary, text = ({"b64": base64.b64encode(data).decode()} for data in (b"\xff\xfe\0>?", b"text"))
        self.assertEqual(self.outputs("STRING", [binary, text]), [binary, "text"])
        self.assertEqual(self.outputs("binary", text), text)
        self.assertEqual(
            self.answer("m:predict", {"signature_name": "binary", "instances": [text]})["predictions"], [text]
        )

    def test_bodies_as_editors_and_clients_send_them(self):
        body = '{\r\n  "instances": [[1, 2]]\r\n}\r\n'
        for data in (body.encode("utf-8-sig"), body.encode("utf-16")):
            self.assertEqual(self.answer("m:predict", data), {"predictions": [[2, 4]]})
        packed = gzip.compress(body.encode())
        self.assertEqual(self.answer("m:predict?x=1", packed, Content_Encoding="gzip"), {"predictions": [[2, 4]]})
        self.assert_refused("m:predict", body.encode(), 400, "not gzip", Content_Encoding="gzip")
        connection = self.server.connect()
        self.addCleanup(connection.close)
        for _ in range(2):
            connection.request("POST", "/v1/models/m:predict", iter([b'{"inputs":', b"[[1, 2]]}"]))
            self.assertEqual(json.load(connection.getresponse()), {"outputs": [[2, 4]]})

    def test_mistakes_are_named(self):
        for body, cause in [
            (b"", "no JSON"),
            (b'{"instances": [[1, 2]]} x', "At byte 24"),
            (b'{"inputs": [[1, 2]]}\0', "NUL"),
            (b"[" * 100_000, "nested over 64"),
            (b'{"inputs": [[1, 2]], "inputs": [[3, 4]]}', "twice"),
            ([[1, 2]], "must be a JSON object"),
            ({}, "either 'instances' or 'inputs'"),
            ({"instances": [], "inputs": []}, "either"),
            ({"instances": []}, "something in it"),
            ({"instances": [[1, 2], [3]]}, "a list of 1 where the first has a list of 2"),
            ({"instances": [[1, 2, 3]]}, "[1,3]"),
            ({"instances": [[1, "2"]]}, 'the string "2" is no float32'),
            ({"instances": [[1, None]]}, "null is no float32"),
            ({"instances": [{"y": [1, 2]}]}, "no input 'y'"),
            ({"instances": [{"x": [1, 2]}, [1, 2]]}, "instance 1"),
            ({"inputs": 1, "signature_name": "nothing"}, "no signature 'nothing'"),
            ({"inputs": [[1, 2]], "signature_name": "pair"}, "must be named"),
            ({"inputs": {"a": [[1, 2]]}, "signature_name": "pair"}, "lacks the input 'b'"),
            ({"instances": [{"a": [1, 2]}, {"a": [1, 2], "b": [1, 2]}], "signature_name": "preset"}, "'b' once"),
            ({"instances": [[1, 2]], "signature_name": "size"}, "Send 'inputs'"),
            ({"inputs": 256, "signature_name": "UINT8"}, "256 is no uint8"),
            ({"inputs": 1.5, "signature_name": "INT32"}, "1.5 is no int32"),
            ({"inputs": {"b64": "*"}, "signature_name": "STRING"}, "no base64"),
            ({"inputs": [3], "signature_name": "lookup"}, "entry"),
        ]:
            with self.subTest(cause):
                self.assert_refused("m:predict", body, 400, cause)
        self.assert_refused("m:predict", {"inputs": 1, "signature_name": "COMPLEX64"}, 501, "Use gRPC")

    def test_no_name_chooses_a_path(self):
        self.write_version(1, 3, "secret")
        for name in ("secret", "..%2Fsecret", "m%00", "%ff%0a"):
            self.assert_refused(f"{name}:predict", {"inputs": [[1, 2]]}, 404, "Servable not found")
        self.assert_refused("m/../secret:predict", {}, 400, "Malformed request")
        self.assert_refused("m/versions/2:predict", {}, 404, "Specific(m, 2)")
        self.assert_refused(f"m/versions/{1 << 70}:predict", {}, 400, "too large")
        self.assert_refused("m/labels/stable:predict", {}, 400, "no version label")
        self.assert_refused("m:predict", None, 400, "takes POST")
        self.assert_refused("/monitoring/prometheus/metrics", None, 404, "nothing at")

    def test_classify_and_regress(self):
        request = {"context": {"v": [7.0, 1.0]}, "examples": [{"v": [1.0, 2.0], "other": "a"}, {}]}
        self.assertEqual(
            self.answer("m:classify", request | {"signature_name": "classify"}),
            {"results": [[["1", 1], ["2", 2]], [["7", 7], ["1", 1]]]},
        )
        self.assertEqual(self.answer("m:regress", request | {"signature_name": "regress"}), {"results": [3, 8]})
        self.assert_refused("m:regress", request, 400, "lacks the one input 'inputs'")
        self.assert_refused("m:regress", {"signature_name": "regress", "examples": []}, 400, "no examples")
        self.assert_refused("m:regress", {"examples": [{"v": [1, 2.0]}]}, 400, "'v': its values are of several kinds")

    def test_status_and_metadata(self):
        available = {"version": "1", "state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
        self.assertEqual(self.answer("m"), {"model_version_status": [available]})
        self.assert_refused("m/versions/2", None, 404, "Could not find version 2 of model m")
        metadata = self.answer("m/metadata")
        self.assertEqual(metadata["model_spec"], {"name": "m", "signature_name": "", "version": "1"})
        default = metadata["metadata"]["signature_def"]["signature_def"]["serving_default"]
        shape = {"dim": [{"size": "-1", "name": ""}, {"size": "2", "name": ""}], "unknown_rank": False}
        self.assertEqual(default["inputs"], {"x": {"dtype": "DT_FLOAT", "tensor_shape": shape, "name": "x:0"}})
        self.assertEqual(default["method_name"], "tensorflow/serving/predict")


class Signatures(ServerTest):
    def test_they_share_variables_which_warming_up_leaves_alone(self):
        self.write("m/1/saved_model.pbtxt", saved_model(with_state()))
        self.serve()
        ask = lambda name, inputs: self.answer("m:predict", {"signature_name": name, "inputs": inputs})["outputs"]  # noqa: E731
        self.assertEqual([ask("read", {}), ask("raise", 2), ask("raise", 3), ask("read", {})], [0, 2, 5, 5])
        # TensorFlow's first two draws.
        self.assertEqual([ask("draw", {}), ask("draw", {})], [[0.40639675], [0.43159842]])

    def test_one_with_an_unsupported_op_is_refused_alone(self):
        odd = op("odd", "NoSuchOp", "x", T="DT_FLOAT"), signature("odd", {"x": "x"}, {"y": "odd"})
        self.write("m/1/saved_model.pbtxt", saved_model(arithmetic(2.0), odd, ("", signature("idle", {}, {}))))
        self.assertRegex(self.serve().log(), "(?s)'idle' has no outputs.*NoSuchOp")
        self.assertEqual(self.factor(), 2)
        self.assert_refused("m:predict", {"signature_name": "odd", "inputs": [[1, 2]]}, 501, "cannot run the signature")

    def test_method_names_are_checked_on_request(self):
        self.serve("--enable_signature_method_name_check")
        self.assert_refused("m:regress", {"signature_name": "classify", "examples": [{}]}, 400, "for the method")
