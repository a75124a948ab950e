"""Keras files: containers, cuts, refusals and `inspect`. The conformance cases cover what their layers compute."""

import json
import zipfile

import numpy as np
from support import CASES, CommandTest

KERAS = CASES / "keras"


class KerasTest(CommandTest):
    def assert_right(self, case, *words):
        results = self.results(*words, "--inputs", KERAS / case / "in0.npz")
        with np.load(KERAS / case / "out0.npz") as expected:
            self.assertEqual(set(results), set(expected))
            for name, value in expected.items():
                np.testing.assert_allclose(results[name], value, atol=1e-5)

    def edited(self, change, case="dense_k2json"):
        """The words for a case whose list of layers has been changed."""
        architecture = json.loads((KERAS / case / "model.json").read_text())
        change(architecture["config"]["layers"])
        self.write("edited.json", json.dumps(architecture))
        return ["edited.json", "--config", next((KERAS / case).glob("*.h5"))]


class Containers(KerasTest):
    def test_an_unpacked_folder(self):
        with zipfile.ZipFile(KERAS / "string_lookup_k3zip/model.keras") as archive:
            archive.extractall(self.folder / "unpacked")
        self.assert_right("string_lookup_k3zip", "unpacked")

    def test_the_architecture_in_any_place_and_wrapping(self):
        text, weights = (KERAS / "dense_k2json/model.json").read_text(), KERAS / "dense_k2json/weights.h5"
        bare = json.dumps(json.loads(text)["config"])
        for content in (text, json.dumps(text), bare, text.encode("utf-16"), text.replace("0.3", "NaN")):
            self.write("net", content)
            self.assert_right("dense_k2json", "net", "--config", weights)
        self.assert_right("dense_k2json", weights, "--config", "net")

    def test_half_a_model_asks_for_the_other(self):
        for case in ("dense_k2json", "dense_k3json"):
            weights = next((KERAS / case).glob("*.h5"))
            self.assert_refused(["inspect", weights], "only weights", "--config architecture.json")
            self.assert_refused(["inspect", KERAS / case / "model.json"], "without weights", "--config")
            self.assert_refused(["inspect", weights, "--config", weights], "both")

    def test_weights_of_another_model(self):
        words = ["bench", KERAS / "dense_k2json/model.json", "--config", KERAS / "shared_layers_k2json/weights.h5"]
        self.assert_refused(words, "not of this architecture")
        words = self.edited(lambda layers: layers[1]["config"].update(units=99))
        self.assert_refused(["bench", *words], "layer 'dense' (Dense)", "its config calls for [?,99]")

    def test_truncations(self):
        for file in (KERAS / "dense_k2h5/model.h5", KERAS / "dense_k3zip/model.keras"):
            self.write("cut", file.read_bytes()[:-30])
            self.assert_refused(["inspect", "cut"], "cut: ", "truncated", "Fetch it again")


class Cuts(KerasTest):
    def test_a_nested_layer_is_fetched_and_fed(self):
        for case, file, inner in (
            ("nested_frozen_k2h5", "model.h5", "model/batch_normalization"),
            ("nested_frozen_k3zip", "model.keras", "batch_normalization"),
        ):
            model = KERAS / case / file
            np.savez(
                self.folder / "inner.npz",
                **self.results(model, "--inputs", KERAS / case / "in0.npz", "--output", inner),
            )
            (result,) = self.results(model, "--inputs", "inner.npz").values()
            np.testing.assert_allclose(result, np.load(KERAS / case / "out0.npz")["sequential"], atol=1e-5)

    def test_each_call_of_a_shared_layer_has_a_name(self):
        case = KERAS / "shared_layers_k2h5"
        words = [word for name in ("dense", "dense@1", "dense@2") for word in ("--output", name)]
        results = self.results(case / "model.h5", "--inputs", case / "in0.npz", *words)
        np.testing.assert_array_equal(results["dense"], results["dense@1"])
        self.assertFalse(np.allclose(results["dense"], results["dense@2"]))

    def test_wrong_names(self):
        model = KERAS / "dense_k2h5/model.h5"
        self.assert_refused(["bench", model, "--output", "dens"], "no layer 'dens'", "'dense'")
        self.assert_refused(["bench", model, "--output", "dense:1"], "'dense' has no result 1")


class Refusals(KerasTest):
    def test_a_lambda_can_be_cut_out(self):
        code = {"class_name": "Lambda", "config": {"name": "twice", "function": ["4wEAAAA=", None, None]}}
        words = self.edited(lambda layers: layers.insert(2, code))
        self.assert_refused(["bench", *words], "Lambda: 1 layer, 'twice'", "never runs", "Feed their results")
        before = self.results(*words, "--inputs", KERAS / "dense_k2json/in0.npz", "--output", "dense")
        np.save(self.folder / "twice.npy", before["dense"])
        (result,) = self.results(*words, "--input", "twice=twice.npy").values()
        np.testing.assert_allclose(result, np.load(KERAS / "dense_k2json/out0.npz")["dense_3"], atol=1e-5)

    def test_a_class_of_the_user_is_not_taken_for_keras_own(self):
        words = self.edited(lambda layers: layers[1].update(module=None), "dense_k3json")
        self.assert_refused(["bench", *words], "Dense: 1 layer, 'dense'", "custom op")

    def test_a_class_is_the_users_if_its_keras_had_none_of_the_name(self):
        for name in ("RMSNormalization", "MixUp", "StochasticDepth"):
            own = {"class_name": name, "config": {"name": "own"}}
            words = self.edited(lambda layers, own=own: layers.insert(2, own))
            self.assert_refused(["bench", *words], f"{name}: 1 layer, 'own'", "custom op")

    def test_dropout_inside_a_layer_that_stays_in_training(self):
        def change(layers):
            layers[1]["config"]["dropout"] = 0.5
            layers[1]["inbound_nodes"][0][0][3]["training"] = True

        self.assert_refused(["bench", *self.edited(change, "shared_layers_k2json")], "training=True", "dropout")

    def test_a_vocabulary_in_a_code_page_of_windows(self):
        with zipfile.ZipFile(KERAS / "zip_early_gaps_k2zip/model.keras") as archive:
            archive.extractall(self.folder / "unpacked")
        (file,) = self.folder.rglob("text_vectorization/vocabulary.txt")
        words = file.read_text("utf-8").replace("\n", "\r\n")
        file.write_bytes(words.encode())
        self.assert_right("zip_early_gaps_k2zip", "unpacked")
        file.write_bytes((words + "ł").encode("cp1250"))
        self.assert_refused(["bench", "unpacked"], "vocabulary.txt", "UTF-8")

    def test_an_unknown_option_is_refused_unless_it_is_off(self):
        self.assert_right("dense_k2json", *self.edited(lambda layers: layers[1]["config"].update(novelty=None)))
        words = self.edited(lambda layers: layers[1]["config"].update(novelty=2))
        self.assert_refused(["bench", *words], "layer 'dense' (Dense)", "novelty=2 is not supported")

    def test_a_quantized_layer(self):
        words = self.edited(lambda layers: layers[1]["config"].update(dtype="int8_from_float32"), "dense_k3json")
        self.assert_refused(["bench", *words], "int8_from_float32")

    def test_a_subclassed_model(self):
        self.write("mine.json", '{"class_name": "Mine", "config": {"name": "mine"}}')
        self.assert_refused(
            ["inspect", "mine.json", "--config", KERAS / "dense_k2json/weights.h5"], "'Mine'", "model.export"
        )


class Precision(KerasTest):
    def test_a_policy_of_16_bits_decides_the_dtype_of_a_result(self):
        policy = {"class_name": "Policy", "config": {"name": "mixed_float16"}}
        words = self.edited(lambda layers: [layer["config"].update(dtype=policy) for layer in layers[1:]])
        (result,) = self.results(*words, "--inputs", KERAS / "dense_k2json/in0.npz").values()
        self.assertEqual(result.dtype, np.float16)
        np.testing.assert_allclose(result, np.load(KERAS / "dense_k2json/out0.npz")["dense_3"], atol=1e-3)


class Inspect(KerasTest):
    def test_layers_with_shapes_and_parameters(self):
        model = KERAS / "nested_frozen_k3h5/model.h5"
        report = json.loads(self.output("inspect", model, "--json"))
        self.assertEqual((report["format"], report["keras_version"]), ("Keras HDF5", "3.16.0"))
        last = {"name": "sequential/dense", "class": "Dense", "shapes": [[-1, 2]], "parameters": 8}
        self.assertEqual((report["layers"][-1], report["parameters"]), (last, 89))
        self.assertRegex(self.output("inspect", model), r"\n  sequential/dense +Dense +\[\?,2\] +8\n")

    def test_drawing(self):
        self.output("inspect", KERAS / "shared_layers_k2h5/model.h5", "--graph", "net.dot")
        for word in ("dense@2", "BatchNormalization", "[?,4]"):
            self.assertIn(word, (self.folder / "net.dot").read_text())
