"""Times thaw's matrix product against CLBlast's SGEMM on the first OpenCL platform's first device, in Markdown.

The shapes are those of ResNet-50's layers. The two take turns, and the fastest round of each counts.
"""

import argparse
import ctypes
import json
import subprocess
import tempfile
import time
from ctypes import byref, c_float, c_size_t, c_uint64, c_void_p
from pathlib import Path

import numpy as np

# Rows, depth and columns.
SHAPES = [(3136, 64, 256), (3136, 576, 64), (784, 512, 128), (196, 2304, 256), (49, 2048, 512), (1, 2048, 1000)]
ALL_DEVICES, READ_WRITE_COPY = c_uint64(0xFFFFFFFF), c_uint64(0x21)
ROW_MAJOR, NOT_TRANSPOSED = 101, 111


class ClBlast:
    def __init__(self) -> None:
        self.cl, self.blas = ctypes.CDLL("libOpenCL.so.1"), ctypes.CDLL("libclblast.so.1")
        for function in (self.cl.clCreateContext, self.cl.clCreateCommandQueue, self.cl.clCreateBuffer):
            function.restype = c_void_p
        platform, device = c_void_p(), c_void_p()
        self.cl.clGetPlatformIDs(1, byref(platform), None)
        self.cl.clGetDeviceIDs(platform, ALL_DEVICES, 1, byref(device), None)
        self.context = c_void_p(self.cl.clCreateContext(None, 1, byref(device), None, None, None))
        self.queue = c_void_p(self.cl.clCreateCommandQueue(self.context, device, c_uint64(0), None))

    def matrix(self, rows: int, columns: int) -> tuple[c_void_p, c_size_t, c_size_t]:
        """The buffer, the offset and the leading dimension."""
        ones = np.ones((rows, columns), np.float32)
        buffer = self.cl.clCreateBuffer(self.context, READ_WRITE_COPY, c_size_t(ones.nbytes), ones.ctypes, None)
        return c_void_p(buffer), c_size_t(0), c_size_t(columns)

    def mean_ms(self, m: int, k: int, n: int, runs: int = 10) -> float:
        a, b, c = self.matrix(m, k), self.matrix(k, n), self.matrix(m, n)
        sizes = (ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, c_size_t(m), c_size_t(n), c_size_t(k))
        times = []
        for _ in range(1 + runs):
            start = time.perf_counter()
            if status := self.blas.CLBlastSgemm(*sizes, c_float(1), *a, *b, c_float(0), *c, byref(self.queue), None):
                raise RuntimeError(f"CLBlast fails with status {status}")
            self.cl.clFinish(self.queue)
            times.append(time.perf_counter() - start)
        for buffer, _offset, _step in (a, b, c):
            self.cl.clReleaseMemObject(buffer)
        return 1000 * sum(times[1:]) / runs


def thaw_ms(thaw: Path, m: int, k: int, n: int) -> float:
    """The product alone, without the crossings, which CLBlast's time leaves out too."""
    with tempfile.NamedTemporaryFile("w", suffix=".pbtxt") as model:
        model.write(f"""
            node {{ name: "a" op: "Placeholder" attr {{ key: "dtype" value {{ type: DT_FLOAT }} }} }}
            node {{ name: "b" op: "Const" attr {{ key: "value" value {{ tensor {{
                    dtype: DT_FLOAT tensor_shape {{ dim {{ size: {k} }} dim {{ size: {n} }} }} float_val: 1 }} }} }} }}
            node {{ name: "c" op: "MatMul" input: "a" input: "b" }}""")
        model.flush()
        command = [str(thaw), "bench", model.name, "--shape", f"a={m},{k}", "--device", "opencl", "--seconds", "0.1"]
        done = subprocess.run([*command, "--profile", "--json"], stdout=subprocess.PIPE, check=True)
    return float(sum(step["ms"] for step in json.loads(done.stdout)["profile"] if step["op"] == "Layer"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--thaw", type=Path, default=Path("build/thaw"), help="the command to time")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    clblast = ClBlast()
    print("| Rows x depth x columns | thaw, ms | CLBlast, ms | CLBlast / thaw |\n|---|--:|--:|--:|")
    for shape in SHAPES:
        rounds = [(thaw_ms(options.thaw, *shape), clblast.mean_ms(*shape)) for _ in range(options.rounds)]
        ours, theirs = map(min, zip(*rounds, strict=True))
        print(f"| {' x '.join(map(str, shape))} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
