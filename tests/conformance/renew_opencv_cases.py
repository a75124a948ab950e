#!/usr/bin/env python3
"""Mirror a folder of cases, with the outputs that came from OpenCV computed again by a new network for each run.

    renew_opencv_cases.py FROM TO

An OpenCV network that is run at a second size keeps the SAME padding of the first, so outputs recorded that way are not
what OpenCV gives for that input. Every case stays in, with its inputs and tolerances.
"""

import shutil
import sys
from pathlib import Path

import casekit
import cv2
import numpy as np


def renew(folder, case):
    for run in case["runs"]:
        network = cv2.dnn.readNetFromTensorflow(
            str(casekit.model_path(folder, case["model"])), str(folder / case["config"])
        )
        for name, image in casekit.read_tensors(folder / run["inputs"]).items():
            network.setInput(np.ascontiguousarray(image.transpose(0, 3, 1, 2)), name.split(":")[0])
        outputs = network.forward([name.split(":")[0] for name in case["outputs"]])
        (folder / run["expected"]).unlink()
        np.savez(folder / run["expected"], **dict(zip(case["outputs"], outputs, strict=True)))


def main():
    source, target = (Path(word).resolve() for word in sys.argv[1:])
    shutil.rmtree(target, ignore_errors=True)
    for file in filter(Path.is_file, source.rglob("*")):
        link = target / file.relative_to(source)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(file)
    for folder in casekit.find_cases([target]):
        case = casekit.read_case(folder)
        if case["oracle"].startswith("opencv") and len(case["runs"]) > 1:
            renew(folder, case)
            print(f"renewed {folder.name}")


if __name__ == "__main__":
    main()
