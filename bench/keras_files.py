#!/usr/bin/env python3
"""Time three networks from Keras files: a run against the same network's SavedModel, and start-up against Keras.

It needs TensorFlow, Keras 3 and tf_keras. The rounds alternate. thaw has one thread, and Keras all that it likes.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

NETWORKS = ("resnet50", "mobilenet_v2", "lstm")
WRITERS = {"h5": "tf_keras", "keras": "keras"}

# These run in processes of their own, so that this one stays small: a child starts with its parent's peak memory.
WRITE = """
import sys, numpy as np, {writer} as K
folder, suffix = sys.argv[1:]
layers = [K.Input((100, 128)), K.layers.LSTM(256, return_sequences=True), K.layers.LSTM(256), K.layers.Dense(10)]
for name, model in dict(resnet50=K.applications.ResNet50(weights=None),
                        mobilenet_v2=K.applications.MobileNetV2(weights=None), lstm=K.Sequential(layers)).items():
    for weight in model.weights:  # A bias of zeros would be optimized away.
        if len(weight.shape) == 1:
            weight.assign(np.random.uniform(0.1, 0.5, weight.shape).astype("f"))
    model.save(f"{{folder}}/{{name}}.{{suffix}}")
    model.export(f"{{folder}}/{{name}}_{{suffix}}")
    np.save(f"{{folder}}/{{name}}.npy", np.random.rand(1, *model.input_shape[1:]).astype("f"))
    open(f"{{folder}}/{{name}}.bytes", "w").write(str(4 * model.count_params()))
"""
PREDICT = "import sys, numpy as np, {writer} as K; K.models.load_model(sys.argv[1]).predict(np.load(sys.argv[2]))"


def whole_process(*command: str | Path) -> tuple[float, float]:
    """Gives its seconds, and its peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def run_ms(thaw: Path, model: Path) -> float:
    command: list[str | Path] = [thaw, "bench", model, "--threads", "1", "--json"]
    return float(json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["median_ms"])


def measure(thaw: Path, folder: Path, name: str, suffix: str, rounds: int) -> str:
    file, example = folder / f"{name}.{suffix}", folder / f"{name}.npy"
    runs = [(run_ms(thaw, file), run_ms(thaw, folder / f"{name}_{suffix}")) for _ in range(rounds)]
    ours, theirs = [], []
    for _ in range(3):
        ours.append(whole_process(thaw, "run", file, example, "--threads", "1"))
        theirs.append(whole_process(sys.executable, "-c", PREDICT.format(writer=WRITERS[suffix]), file, example))
    cells = [
        file.name,
        f"{statistics.median(own for own, _ in runs):.2f}",
        f"{statistics.median(own / saved for own, saved in runs):.2f}",
        f"{1000 * statistics.median(seconds for seconds, _ in ours):.0f}",
        f"{1000 * statistics.median(seconds for seconds, _ in theirs):.0f}",
        f"{max(peak for _, peak in ours):.0f}",
        f"{int((folder / f'{name}.bytes').read_text()) / 1e6:.0f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--thaw", type=Path, default=Path("build/thaw"))
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    print("| file | a run, ms | over the SavedModel's | first result, ms | Keras's, ms | peak, MB | weights, MB |")
    print("| --- |" + " ---: |" * 6)
    with tempfile.TemporaryDirectory() as folder:
        for suffix, writer in WRITERS.items():
            whole_process(sys.executable, "-c", WRITE.format(writer=writer), folder, suffix)
            for name in NETWORKS:
                print(measure(options.thaw, Path(folder), name, suffix, options.rounds), flush=True)


if __name__ == "__main__":
    main()
