"""Starts thaw or a peer on a case, in a process of its own, behind one interface."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import casekit
from peers import PEERS
from worker import judge, read_job

WORKER = [sys.executable, str(Path(__file__).with_name("worker.py"))]
CONVERSIONS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "thaw" / "bench" / "converted"


@dataclass
class Record:
    """What one engine did on one case."""

    fault: str | None = None
    first_ms: list[float] = field(default_factory=list)
    peak_mb: float = 0
    rounds_ms: list[float] = field(default_factory=list)


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][:200] or "no answer"


def model_for(peer: str, folder: Path) -> Path:
    """The file that the peer reads. A conversion is slow, so its result is kept, and so is its failure."""
    job = read_job(folder)
    if not PEERS[peer].convert:
        return job.model
    shapes = {name: value.shape for name, value in job.inputs.items()}
    digest = hashlib.sha256(job.model.read_bytes() + repr((shapes, job.outputs)).encode()).hexdigest()[:16]
    target = CONVERSIONS / f"{folder.name}-{digest}-{PEERS[peer].module}.model"
    failure, partial = target.with_suffix(".log"), target.with_suffix(".partial")
    if not target.exists() and not failure.exists():
        CONVERSIONS.mkdir(parents=True, exist_ok=True)
        print(f"converting {folder.name} for {peer}", file=sys.stderr)
        done = subprocess.run([*WORKER, "convert", peer, folder, partial], capture_output=True, text=True, check=False)
        if done.returncode == 0:
            partial.rename(target)
        else:
            failure.write_text(done.stderr)
    return target


class PeerEngine:
    def __init__(self, name: str, folder: Path, threads: int) -> None:
        model = model_for(name, folder)
        self.process: subprocess.Popen[str] | None = None
        if not model.exists():
            self.record = Record(fault=f"not converted: see {model.with_suffix('.log').name}")
            return
        with tempfile.TemporaryFile("w+") as log:
            command = [*WORKER, "serve", name, str(folder), str(model), str(threads)]
            pipe = subprocess.PIPE
            self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, text=True)
            answer = self.ask("")
            log.seek(0)
            self.record = Record(**json.loads(answer)) if answer else Record(fault=last_line(log.read()))

    def ask(self, line: str) -> str:
        assert self.process and self.process.stdin and self.process.stdout
        self.process.stdin.write(line)
        self.process.stdin.flush()
        return self.process.stdout.readline()

    def time_round(self, seconds: float) -> None:
        self.record.rounds_ms.append(float(self.ask(f"{seconds}\n")))

    def close(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()


class ThawEngine:
    def __init__(self, thaw: Path, folder: Path, threads: int) -> None:
        case = casekit.read_case(folder)
        self.thaw = thaw
        self.arguments = [casekit.model_path(folder, case["model"]), "--threads", str(threads)]
        self.arguments += ["--inputs", folder / case["runs"][0]["inputs"]]
        for name in case["outputs"]:
            self.arguments += ["--output", name]
        with tempfile.TemporaryDirectory() as scratch:
            saved = Path(scratch) / "out.npz"
            start = time.perf_counter()
            done = self.call("run", "--save", str(saved))
            first_ms = 1000 * (time.perf_counter() - start)
            fault = last_line(done.stderr) if done.returncode else judge(folder, casekit.read_tensors(saved))
        self.record = Record(fault, [first_ms])

    def call(self, verb: str, *options: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([self.thaw, verb, *self.arguments, *options], capture_output=True, text=True, check=False)

    def time_round(self, seconds: float) -> None:
        report = json.loads(self.call("bench", "--json", "--seconds", str(seconds)).stdout)
        self.record.rounds_ms.append(report["median_ms"])
        self.record.peak_mb = report["peak_rss_mb"]
