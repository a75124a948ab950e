"""Times thaw against OpenCV's OpenCL target on one device, and prints the table in Markdown.

Both must give a case's expected outputs first. They then take turns, and only times from one round are divided.
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import casekit
import numpy as np
from check_cases import model_arguments
from peers import node_of
from worker import judge, read_job

COLUMNS = ["thaw f32, ms", "thaw f16, ms", "OpenCV, ms", "OpenCV / thaw f32", "OpenCV's caller busy"]
COLUMNS += ["Device MB, f32", "Device MB, f16"]


class OpenCv:
    """One case on OpenCV's OpenCL target, which falls back to its CPU code without a word where it cannot run."""

    def __init__(self, cv2: Any, folder: Path, programs: Path) -> None:
        job = read_job(folder)
        (image,) = job.inputs.values()
        self.blob = np.ascontiguousarray(np.moveaxis(image, -1, 1))
        self.net = cv2.dnn.readNetFromTensorflow(str(job.model))
        self.net.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL)
        self.output = job.outputs[0]
        if fault := judge(folder, {self.output: self.run()}):
            sys.exit(f"OpenCV is wrong on {folder.name}: {fault}")
        if not any(programs.rglob("dnn--conv*")):
            sys.exit("OpenCV built no OpenCL convolution, so it has fallen back to its CPU code")

    def run(self) -> Any:
        self.net.setInput(self.blob)
        return self.net.forward(node_of(self.output))

    def time_run(self) -> tuple[float, float]:
        """The milliseconds of a run, and the share of them that the calling thread was busy."""
        start, busy = time.perf_counter(), time.thread_time()
        self.run()
        seconds = time.perf_counter() - start
        return 1000 * seconds, (time.thread_time() - busy) / seconds


def thaw(options: argparse.Namespace, verb: str, folder: Path, *words: str) -> str:
    case = casekit.read_case(folder)
    command = [options.thaw, verb, *model_arguments(folder, case), "--inputs", folder / case["runs"][0]["inputs"]]
    command += ["--output", case["outputs"][0], "--device", options.device, *words]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def compare(cv2: Any, folder: Path, scratch: Path, options: argparse.Namespace) -> str:
    thaw(options, "run", folder, "--save", str(scratch / "out.npz"))
    if fault := judge(folder, casekit.read_tensors(scratch / "out.npz")):
        sys.exit(f"thaw is wrong on {folder.name}: {fault}")
    opencv = OpenCv(cv2, folder, scratch)
    rounds = []
    for _ in range(options.rounds):
        f32, f16 = (
            json.loads(thaw(options, "bench", folder, "--json", "--seconds", "1", "--precision", precision))
            for precision in ("f32", "f16")
        )
        theirs, busy = opencv.time_run()
        rounds.append((f32["median_ms"], f16["median_ms"], theirs, theirs / f32["median_ms"], 100 * busy))
    medians = [f"{statistics.median(column):.1f}" for column in zip(*rounds, strict=True)]
    return f"| {folder.name} | {' | '.join(medians)}% | {f32['peak_device_mb']:.1f} | {f16['peak_device_mb']:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="cases: classifiers with one picture as input")
    parser.add_argument("--thaw", type=Path, default=Path("build/thaw"), help="the command to time")
    parser.add_argument("--device", default="opencl:0", help="as `thaw devices` lists it")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    listed = subprocess.run([options.thaw, "devices"], capture_output=True, text=True, check=True).stdout
    lines = [line.strip() for line in listed.splitlines() if line.split()[0] == options.device]
    if not lines:
        parser.error(f"there is no device {options.device}:\n{listed}")
    name = lines[0].removeprefix(options.device).strip().rpartition(" MB;")[0].rpartition(" (")[0]

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES"] = "1"
        os.environ["OPENCV_OPENCL_DEVICE"] = f":ALL:{name}"
        os.environ["OPENCV_OPENCL_CACHE_DIR"] = scratch
        cv2 = importlib.import_module("cv2")
        # Any layer that falls back then runs on the calling thread, whose busy time the table shows.
        cv2.setNumThreads(1)
        if not cv2.ocl.useOpenCL() or cv2.ocl.Device.getDefault().name().strip() != name:
            sys.exit(f"OpenCV cannot open the device '{name}'")
        rows = [compare(cv2, folder, Path(scratch), options) for folder in casekit.find_cases(options.folders)]
    print(f"{lines[0]}, OpenCV {cv2.__version__}\n")
    print(f"| Model | {' | '.join(COLUMNS)} |", "|---|" + "--:|" * len(COLUMNS), *rows, sep="\n")


if __name__ == "__main__":
    main()
