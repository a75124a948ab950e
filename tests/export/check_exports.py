#!/usr/bin/env python3
"""Convert conformance cases, run each file in its own runtime, and compare with TensorFlow's outputs.

    check_exports.py --thaw build/thaw --format onnx tests/conformance/cases

A case may be refused. It exits 0 only where none converts and is wrong, and at least --least are right.
"""

import argparse
import collections
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "conformance"))

import casekit
from check_cases import model_arguments
from runtimes import RUNTIMES


def convert(command, feeds):
    """Do as an error says, where it asks for the rank of an input or for --state."""
    command = command + [word for name in feeds for word in ("--input", name)]
    done = subprocess.run(command, capture_output=True, text=True)
    if "Add --state" in done.stderr:
        command += ["--state"]
        done = subprocess.run(command, capture_output=True, text=True)
    if "does not tell the rank" in done.stderr:
        for name in (name for name in feeds if f"'{name}'" in done.stderr):
            command += ["--shape", name + "=" + ",".join("?" * feeds[name].ndim)]
        done = subprocess.run(command, capture_output=True, text=True)
    return done


def check(folder, options, load, scratch):
    """Return "right", "refused" or "wrong", and the reason."""
    case = casekit.read_case(folder)
    models, state = {}, scratch / "model0.state.npz"
    for run in case["runs"]:
        feeds = casekit.read_tensors(folder / run["inputs"])
        key = frozenset((name, tensor.ndim) for name, tensor in feeds.items())
        if key not in models:
            target = scratch / f"model{len(models)}.{options.format}"
            outputs = [word for name in case["outputs"] for word in ("--output", name)]
            done = convert([options.thaw, "convert", *model_arguments(folder, case), str(target), *outputs], feeds)
            if done.returncode != 0:
                return "refused" if done.returncode == 1 and not target.exists() else "wrong", done.stderr
            models[key] = load(target)
        feeds |= casekit.read_tensors(state) if state.exists() else {}
        fault = casekit.judge(case, casekit.read_tensors(folder / run["expected"]), models[key](feeds))
        if fault:
            return "wrong", f"{run['inputs']}: {fault}"
    return "right", ""


def check_apart(folder, options, load):
    """In a process of its own, since a runtime may crash."""

    def work(scratch):
        with open(scratch / "log", "w") as log:
            os.dup2(log.fileno(), sys.stderr.fileno())
        try:
            verdict, reason = check(folder, options, load, scratch)
        except Exception as error:
            verdict, reason = "wrong", str(error)
        sender.send((verdict, " ".join(reason.split())[:600]))

    receiver, sender = multiprocessing.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as scratch:
        process = multiprocessing.get_context("fork").Process(target=work, args=(Path(scratch),))
        process.start()
        process.join(options.timeout)
        process.kill()
        return receiver.recv() if receiver.poll() else ("wrong", f"the runtime ended with {process.exitcode}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", help="cases, or folders of cases")
    parser.add_argument("--thaw", default="thaw", help="the command to test")
    parser.add_argument("--format", choices=RUNTIMES, required=True)
    parser.add_argument("--least", type=int, default=1, help="how many cases must be right")
    parser.add_argument("--timeout", type=int, default=120, help="seconds for one case")
    options = parser.parse_args()

    load = RUNTIMES[options.format]()
    counts = collections.defaultdict(collections.Counter)
    for folder in casekit.find_cases(options.folders):
        if "config" in casekit.read_case(folder):
            continue
        verdict, reason = check_apart(folder, options, load)
        counts[folder.parent.name][verdict] += 1
        if reason:
            print(f"{verdict} {folder.parent.name}/{folder.name}: {reason}", flush=True)
    for name, count in counts.items():
        print(f"{name}: {count['right']} right, {count['refused']} refused, {count['wrong']} wrong")
    total = sum(counts.values(), collections.Counter())
    return 1 if total["wrong"] or total["right"] < options.least else 0


if __name__ == "__main__":
    sys.exit(main())
