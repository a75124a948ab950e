"""Versions that come and go, labels and the model config."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

from running import wait_until
from support import CASES, ServerTest, saved_model, with_state


class Versions(ServerTest):
    def states(self, model="m"):
        statuses = self.server.ask(model)[1].get("model_version_status", [])
        return {int(one["version"]): (one["state"], one["status"]["error_code"] == "OK") for one in statuses}

    def test_a_swap_fails_no_request(self):
        self.serve()
        seen, done = [], threading.Event()

        def ask():
            while not done.is_set():
                seen.append(self.server.ask("m:predict", {"inputs": [[1, 1]]}))

        self.addCleanup(done.set)
        client = ThreadPoolExecutor(1).submit(ask)
        self.write_version("0010", 3)
        self.write_version("temp-11", 4)
        wait_until(lambda: self.factor() == 3)
        self.assertEqual(self.states(), {10: ("AVAILABLE", True), 1: ("END", True)})
        shutil.rmtree(self.folder / "m/0010")
        wait_until(lambda: self.factor() == 2)
        done.set()
        client.result()
        self.assertEqual({(status, answer["outputs"][0][0]) for status, answer in seen}, {(200, 2), (200, 3)})

    def test_a_half_copied_version_serves_once_it_is_whole(self):
        source = CASES / "ops/saved_model_default_signature/saved_model"
        self.serve()
        shutil.copytree(source, self.folder / "m/2")
        (data,) = (self.folder / "m/2/variables").glob("*.data-*")
        whole = data.read_bytes()
        data.write_bytes(bytes(len(whole)))
        wait_until(lambda: self.states().get(2) == ("END", False))
        self.assertEqual(self.factor(), 2)
        self.assertIn("m version 2 does not load", self.server.log())
        data.write_bytes(whole)
        wait_until(lambda: self.states() == {2: ("AVAILABLE", True), 1: ("END", True)})

    def test_a_version_whose_files_change_is_loaded_again(self):
        self.serve()
        self.write_version(1, 5)
        wait_until(lambda: self.factor() == 5)

    def test_a_version_with_state_is_not_loaded_again(self):
        self.write("m/1/saved_model.pbtxt", saved_model(with_state()))
        self.serve()
        self.answer("m:predict", {"signature_name": "raise", "inputs": 5})
        self.write("m/1/_SUCCESS", "")
        self.write("m/2/saved_model.pb", "")
        wait_until(lambda: self.states().get(2) == ("END", False))
        self.assertEqual(self.answer("m:predict", {"signature_name": "read", "inputs": {}}), {"outputs": 5})

    def test_the_last_version_outlives_its_folder(self):
        self.write("m/2/saved_model.pb", b"\x08\x01\x12\xff\x01")
        self.serve()
        self.assertEqual(self.states(), {2: ("END", False), 1: ("AVAILABLE", True)})
        shutil.rmtree(self.folder / "m")
        self.write("m/3/saved_model.pb", "")
        wait_until(lambda: self.states().get(3) == ("END", False))
        self.assertEqual(self.factor(), 2)

    def test_it_waits_for_a_first_version(self):
        self.start("--model_name=late", f"--model_base_path={self.folder / 'late'}")
        self.assertIn("no version for the model 'late' yet", self.server.log())
        self.assertEqual([self.server.ask(path)[0] for path in ("/livez", "/readyz", "late")], [200, 503, 404])
        self.write_version(1, 3, "late")
        wait_until(lambda: self.server.ask("/readyz")[0] == 200)
        self.assertEqual(self.factor("late"), 3)

    def test_it_does_not_start_where_no_version_loads(self):
        self.write("m/1/saved_model.pbtxt", "meta_graphs {")
        self.assert_does_not_start([f"--model_base_path={self.folder / 'm'}"], "truncated")

    def test_policies_and_labels(self):
        for version in (2, 3):
            self.write_version(version, 10 * version)
            self.write_version(version, version, "n")
        labels = 'version_labels { key: "stable" value: 1 } version_labels { key: "a/b" value: 2 }'
        chosen = "model_version_policy { specific { versions: 1 versions: 2 } } " + labels
        config = self.config(("m", chosen), ("n", 'model_platform: "tensorflow" model_version_policy { all {} }'))
        self.start(f"--model_config_file={self.write('models.config', config.encode('utf-16'))}")
        paths = ("m", "m/labels/stable", "m/labels/a%2Fb", "m/versions/1", "n", "n/versions/2")
        self.assertEqual([self.factor(path) for path in paths], [20, 2, 20, 2, 3, 2])
        self.assertEqual(self.states("m/labels/stable"), {1: ("AVAILABLE", True)})

    def test_a_polled_config_applies_whole_or_not_at_all(self):
        self.write_version(1, 3, "n")
        broken = self.write("n/3/saved_model.pb", "").parent
        file = self.write("models.config", self.config(("m", "")))
        self.start(f"--model_config_file={file}", "--model_config_file_poll_wait_seconds=1")
        for config, cause in [
            ("", "no model_config_list"),
            (self.config(("n", "model_version_policy { specific { versions: [1, 3] } }")), "stays: " + str(broken)),
            (self.config(("n", 'version_labels { key: "stable" value: 2 }')), "names version 2, which is not served"),
        ]:
            file.write_text(config)
            wait_until(lambda cause=cause: cause in self.server.log())
            self.assertEqual((self.factor(), self.states("n")), (2, {}))
        file.write_text(self.config(("n", "")))
        wait_until(lambda: self.states("n").get(1) == ("AVAILABLE", True))
        self.assertEqual((self.factor("n"), self.states()), (3, {}))

    def test_mistakes_in_a_config_are_named(self):
        for config, cause in [
            (self.config(("m", "model_version_polcy {}")), "model_version_polcy"),
            (self.config(("m", ""), ("m", "")), "listed twice"),
            (self.config(("m", 'model_platform: "other"')), "another platform"),
            ('model_config_list { config { name: "m" base_path: "s3://bucket/m" } }', "local folders only"),
        ]:
            self.assert_does_not_start([f"--model_config_file={self.write('models.config', config)}"], cause)
