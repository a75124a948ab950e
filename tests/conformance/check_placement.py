#!/usr/bin/env python3
"""Check that cases run wholly on the OpenCL device, with one crossing for each input and each output.

check_placement.py --thaw build/thaw ../shared/corpus/nets/resnet50
"""

import argparse
import json
import subprocess
import sys
from collections import Counter

import casekit
from check_cases import model_arguments


def check(thaw, folder):
    case = casekit.read_case(folder)
    inputs = folder / case["runs"][0]["inputs"]
    command = [thaw, "bench", *model_arguments(folder, case), "--inputs", inputs, "--device", "opencl"]
    command += [word for name in case["outputs"] for word in ("--output", name)]
    done = subprocess.run([*command, "--seconds", "0", "--profile", "--json"], stdout=subprocess.PIPE, check=True)
    steps = json.loads(done.stdout)["profile"]
    on_device = Counter(step["op"] for step in steps if step["device"] == "opencl")
    on_cpu = Counter(step["op"] for step in steps if step["device"] != "opencl")
    crossings = (on_device["Upload"], on_device["Download"])
    is_right = not on_cpu and crossings == (len(casekit.read_tensors(inputs)), len(case["outputs"]))
    print(f"{'ok' if is_right else 'FAIL'} {folder.name}: device {dict(on_device)}, CPU {dict(on_cpu)}", flush=True)
    return is_right


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", help="cases, or folders of cases")
    parser.add_argument("--thaw", default="thaw", help="the command to test")
    options = parser.parse_args()
    results = [check(options.thaw, folder) for folder in casekit.find_cases(options.folders)]
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
