#!/usr/bin/env python3
"""Show that `thaw run` takes no more memory for a folder of 10,000 pictures than for one of 1,000."""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

DEMO = Path(__file__).resolve().parents[1] / "examples/upscale"


def measure(thaw: Path, count: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        first = shutil.copy(DEMO / "astronaut.png", folder)
        for number in range(1, count):
            os.link(first, Path(folder) / f"picture_{number:08}.png")
        start = time.perf_counter()
        command: list[str | Path] = [thaw, "run", DEMO / "upscale.pb", folder, "--size", "16x16"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout
            # Ten lines do not fit in the pipe, so the process is still there to be asked.
            for _ in range(count - 10):
                process.stdout.readline()
            status = Path(f"/proc/{process.pid}/status").read_text()
            process.stdout.read()
        seconds = time.perf_counter() - start
    peak = int(status.split("VmHWM:")[1].split()[0]) / 1024
    return f"{count} pictures: {peak:.1f} MB, {count / seconds:.0f} a second, exit status {process.returncode}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--thaw", type=Path, default=Path("build/thaw"))
    options = parser.parse_args()
    for count in (1000, 10000):
        print(measure(options.thaw, count))


if __name__ == "__main__":
    main()
