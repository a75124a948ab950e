"""The command line of thaw-serve, and `thaw serve`."""

import json
import os
import re
import shutil
import subprocess

from running import ROOT, THAW_SERVE
from support import CASES, ServerTest

THAW = THAW_SERVE.with_name("thaw")


class Flags(ServerTest):
    def test_tensorflow_servings_are_taken(self):
        unset = ["--monitoring_config_file=", "--enable_batching=false"]
        log = self.serve(*unset, "--model_name=m", "--num_load_threads=2", "--flush_filesystem_caches=false").log()
        self.assertIn("warning: --num_load_threads is not heeded", log)
        self.assertIn("warning: --flush_filesystem_caches is not heeded", log)
        self.assertIn(f"gRPC is on 127.0.0.1:{self.server.grpc_port} (this machine only), without TLS", log)
        self.assertEqual(self.factor(), 2)

    def test_mistakes_are_named(self):
        base = f"--model_base_path={self.folder / 'm'}"
        pem = r'"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"'
        keys = f"server_key: {pem} server_cert: {pem}"
        self.assert_does_not_start([], "name a MODEL", status=2)
        self.assert_does_not_start([base, "--use_alts_credentials=true"], "not supported", status=2)
        self.assert_does_not_start([base, "--no_such_flag"], "--no_such_flag", status=2)
        self.assert_does_not_start([base, "--precision=f16"], "f16")
        self.assert_does_not_start([base, f"--rest_api_port={self.serve().rest_port}"], "already in use")
        for content, cause in [
            (keys, "the key or a certificate is damaged"),
            (keys + " client_verify: true", "needs the PEM text of custom_ca"),
            (keys + " client_verfy: true", "client_verfy"),
            ('server_key: "key.pem" server_cert: "cert.pem"', "the PEM text itself"),
        ]:
            self.assert_does_not_start([base, f"--ssl_config_file={self.write('ssl', content)}"], cause)

    def test_cors(self):
        connection = self.serve("--rest_api_enable_cors_support").connect()
        self.addCleanup(connection.close)
        connection.request("OPTIONS", "/v1/models/m:predict")
        response = connection.getresponse()
        self.assertEqual((response.status, response.headers["Access-Control-Allow-Origin"]), (200, "*"))

    def test_the_printed_curl_lines_work(self):
        keras = next((CASES / "keras").rglob("*.keras"))
        for model in (self.folder / "m", self.folder / "m/1", ROOT / "examples/upscale/upscale.pb", keras):
            log = self.start(model, command=[THAW, "serve"]).log()
            self.assertIn(f"REST is on 127.0.0.1:{self.server.rest_port} (this machine only)", log)
            lines = re.findall(r"^  (curl .*)", log, re.MULTILINE)
            direct = os.environ | {"no_proxy": "*"}
            answers = [json.loads(subprocess.check_output(line + " -s", shell=True, env=direct)) for line in lines]
            self.assertEqual([list(answer)[-1] for answer in answers], ["metadata", "outputs"])

    def test_a_version_may_be_a_keras_file(self):
        (self.folder / "k/1").mkdir(parents=True)
        shutil.copy(next((CASES / "keras").rglob("*.h5")), self.folder / "k/1/saved_model.h5")
        self.start(f"--model_base_path={self.folder / 'k'}", "--device=reference")
        self.assertIn("serving_default", self.answer("default/metadata")["metadata"]["signature_def"]["signature_def"])

    def test_thaw_serve_says_what_it_lacks(self):
        alone = shutil.copy(THAW, self.folder)
        done = subprocess.run(
            [alone, "serve", "model.pb"], capture_output=True, text=True, env={"PATH": str(self.folder)}
        )
        self.assertEqual(done.returncode, 1)
        self.assertIn("make serve", done.stderr)
