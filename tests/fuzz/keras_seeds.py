"""Writes seeds for the Keras fuzzer into a folder: each case's name with its architecture, and a few whole files."""

import json
import shutil
import sys
import zipfile
from pathlib import Path

CASES = Path(__file__).resolve().parents[1] / "conformance/cases/keras"


def architecture_of(folder):
    if (folder / "model.json").exists():
        return json.loads((folder / "model.json").read_text())
    if (folder / "model.keras").exists():
        with zipfile.ZipFile(folder / "model.keras") as archive:
            return json.loads(archive.read(next(name for name in archive.namelist() if name.endswith("config.json"))))
    content = (folder / "model.h5").read_bytes().decode("latin-1")
    return json.JSONDecoder().raw_decode(content, content.index('{"class_name"'))[0]


def without_training(value):
    """Leaves the fuzzer what matters."""
    if isinstance(value, list):
        return [without_training(item) for item in value]
    if not isinstance(value, dict):
        return value
    idle = ("_initializer", "_regularizer", "_constraint", "compile_config", "registered_name")
    return {key: without_training(item) for key, item in value.items() if not key.endswith(idle)}


if __name__ == "__main__":
    target = Path(sys.argv[1])
    for folder in sorted(CASES.iterdir()):
        text = json.dumps(without_training(architecture_of(folder)), indent=0)
        (target / folder.name).write_text(f"{folder.name}\n{text}")
    for name in ("dense_k2h5/model.h5", "nested_models_k2h5/model.h5", "zip_deflated_k3zip/model.keras"):
        shutil.copyfile(CASES / name, target / name.replace("/", "-"))
