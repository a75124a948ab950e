#!/usr/bin/env python3
"""Serve the SavedModels and Keras files among conformance cases, and compare the answers with their expected outputs.

Each run goes through gRPC, and through REST in columns and in rows. It needs tensorflow-serving-api.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import grpc
from clients import Arrays, through_columns, through_grpc, through_rows
from running import ROOT, Server

sys.path.append(str(ROOT / "tests/conformance"))
import casekit  # noqa: E402


def has_rows(arrays: Arrays) -> bool:
    firsts = {array.shape[:1] for array in arrays.values()}
    return len(firsts) == 1 and firsts != {()} and firsts != {(0,)}


def ways_for(feeds: Arrays, expected: Arrays) -> list[Callable[[Server, str, Arrays, Arrays], Arrays]]:
    """As in TensorFlow Serving, JSON cannot say everything."""
    is_complex = any(array.dtype.kind == "c" for array in (*feeds.values(), *expected.values()))
    if is_complex or any(0 in feed.shape[:-1] for feed in feeds.values()):
        return [through_grpc]
    return [through_grpc, through_columns] + [through_rows] * (has_rows(feeds) and has_rows(expected))


def start(folder: Path, case: dict[str, Any]) -> tuple[Server, dict[str, str]]:
    """Also gives the key for each name. The model is cut where the case names what its signature lacks."""
    flags = [casekit.model_path(folder, case["model"]), "--model_name=m"]
    flags += [f"--{name}={folder / case[name]}" for name in ("config", "checkpoint") if name in case]
    inputs = list(casekit.read_tensors(folder / case["runs"][0]["inputs"]))
    with suppress(RuntimeError):
        server = Server(*flags)
        definitions = server.ask("m/metadata")[1]["metadata"]["signature_def"]["signature_def"]
        definition = definitions.get(case.get("signature", "serving_default")) or next(iter(definitions.values()))
        infos = [*definition["inputs"].items(), *definition["outputs"].items()]
        keys = {info.get("name"): key for key, info in infos} | {key: key for key, _ in infos}
        if all(name in keys or name.rpartition(".")[0] in keys for name in inputs + case["outputs"]):
            return server, keys
        server.close()
    return Server(
        *flags, *(f"--input={name}" for name in inputs), *(f"--output={name}" for name in case["outputs"])
    ), {}


def check(folder: Path, case: dict[str, Any], passed: Counter[str]) -> str | None:
    """None where the case passes, else the first fault."""
    server, keys = start(folder, case)
    signature = case.get("signature", "") if keys else ""
    try:
        for run in case["runs"]:
            feeds, expected = (
                {keys.get(name, name): array for name, array in casekit.read_tensors(folder / run[side]).items()}
                for side in ("inputs", "expected")
            )
            for way in ways_for(feeds, expected):
                if case.get("stateful"):
                    server.close()
                    server, _ = start(folder, case)
                if fault := casekit.judge(case, expected, way(server, signature, feeds, expected)):
                    return f"{way.__name__}: {run['inputs']}: {fault}"
                passed[way.__name__] += 1
    finally:
        server.close()
    return None


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", help="cases, or folders of cases")
    passed: Counter[str] = Counter()
    cases = {folder: casekit.read_case(folder) for folder in casekit.find_cases(parser.parse_args().folders)}
    served = {
        folder: case
        for folder, case in cases.items()
        if (folder / case["model"]).is_dir() or case["model"].endswith((".keras", ".h5"))
    }
    failed = 0
    for folder, case in served.items():
        try:
            fault = check(folder, case, passed)
        except (RuntimeError, KeyError, TypeError, grpc.RpcError) as error:
            fault = repr(error)
        if fault:
            failed += 1
            print(f"FAIL {folder.parent.name}/{folder.name}: {fault}", flush=True)
    print(f"{len(served) - failed} passed, {failed} failed. Runs: {dict(passed)}")
    return bool(served) and not failed


if __name__ == "__main__":
    sys.exit(not main())
