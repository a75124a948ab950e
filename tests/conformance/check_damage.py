"""Runs truncated and altered copies of cases' files. The command must end soon, with the status 0 or 1."""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import casekit


def damage(data, choose):
    """Half of the changes fall among the names and shapes, which are a small part of a file of weights."""
    if choose.random() < 0.3:
        return data[: choose.randrange(len(data))]
    data = bytearray(data)
    for _ in range(choose.choice([1, 1, 2, 8])):
        place = choose.randrange(len(data))
        if choose.random() < 0.5:
            place = min(max(data.find(b"dtype", place), 0) + choose.randrange(64), len(data) - 1)
        data[place] ^= choose.choice([1 << choose.randrange(8), choose.randrange(1, 256)])
    return data


def damaged_command(folder, scratch, choose):
    """Copies a case, damages one of the model's files, and gives the words that run it."""
    case = casekit.read_case(folder)
    shutil.copytree(folder, scratch, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns("*.xz", "*.npz"))
    for path in [scratch, *scratch.rglob("*")]:
        path.chmod(0o700)
    model = casekit.model_path(folder, case["model"])
    if model.is_file():
        shutil.copyfile(model, scratch / model.name)
    files = sorted(f for f in scratch.rglob("*") if f.is_file() and f.stat().st_size > 0)
    files = [f for f in files if f.name != "case.json" and f.suffix != ".md"]
    victim = choose.choice(files)
    victim.write_bytes(damage(victim.read_bytes(), choose))

    words = ["run", scratch / model.name, "--inputs", folder / case["runs"][0]["inputs"]]
    words += [word for name in case["outputs"] for word in ("--output", name)]
    words += [word for key in ("config", "checkpoint") if key in case for word in (f"--{key}", scratch / case[key])]
    return words + (["--signature", case["signature"]] if "signature" in case else [])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--thaw", required=True)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="of the first trial")
    parser.add_argument("--seconds", type=float, default=10, help="after which a trial counts as hung")
    arguments = parser.parse_args()

    cases = casekit.find_cases(arguments.folders)
    outcomes, slowest = Counter(), 0.0
    for seed in range(arguments.seed, arguments.seed + arguments.count):
        choose = random.Random(seed)
        folder = choose.choice(cases)
        with tempfile.TemporaryDirectory() as scratch:
            words = [arguments.thaw, *damaged_command(folder, Path(scratch) / "case", choose)]
            start = time.monotonic()
            try:
                done = subprocess.run(words, capture_output=True, timeout=arguments.seconds)
                outcome, message = done.returncode, done.stderr
            except subprocess.TimeoutExpired:
                outcome, message = "hung", b""
            slowest = max(slowest, time.monotonic() - start)
        if outcome == 1 and not message.startswith(b"thaw: "):
            outcome = "no message"
        outcomes[outcome] += 1
        if outcome not in (0, 1):
            print(f"--seed {seed}, {folder.name}: {outcome}\n{message.decode(errors='replace')[:2000]}")
    print(f"{dict(outcomes)}; the slowest took {slowest:.1f} s")
    return 0 if outcomes.keys() <= {0, 1} else 1


if __name__ == "__main__":
    sys.exit(main())
