#!/usr/bin/env python3
"""Run the examples on pages of the manual.

It runs the fenced blocks marked `sh`, `python` or `cpp`, and no other: an indented block, or one with a second word
after its language, is only shown. The blocks of one language on a page form one program, and those in C++ are the
body of its `main`. Each page has a scratch folder of its own, with `examples` and the conformance `cases` in it. `thaw`
and `python` are those of the environment that runs this script.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^```(sh|python|cpp)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
SETTINGS = {
    "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1",  # So short a job never repays optimizing.
    "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    "PYSPARK_SUBMIT_ARGS": "--master local[2] --conf spark.ui.enabled=false pyspark-shell",
    "SPARK_LOCAL_IP": "127.0.0.1",
}


def programs_of(page):
    """By language. Each line keeps its number, so that an error points into the page."""
    text, programs = page.read_text(), {}
    for block in BLOCK.finditer(text):
        program = programs.get(block[1], "")
        programs[block[1]] = program + "\n" * (text.count("\n", 0, block.start(2)) - program.count("\n")) + block[2]
    return programs


def run(page, language, program, folder, library):
    def call(*command):
        return subprocess.run(command, cwd=folder, env=os.environ | SETTINGS).returncode == 0

    source = folder / f"{page.name}.{language}"
    if language != "cpp":
        source.write_text(program)
        return call(sys.executable, source) if language == "python" else call("sh", "-eux", source)
    source.write_text(f"#include <thaw/thaw.h>\n#include <algorithm>\nint main() {{\n#line 1\n{program}}}\n")
    flags = ["-std=c++20", f"-I{CHECKOUT / 'include'}", f"-Wl,-rpath,{library.parent}"]
    return call(os.environ.get("CXX", "c++"), *flags, source, library) and call("./a.out")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pages", nargs="+", type=Path)
    parser.add_argument("--library", type=Path, default=Path("build/libthaw.so"), help="for the blocks in C++")
    options = parser.parse_args()
    failures = [] if any(map(programs_of, options.pages)) else ["there are no examples"]
    for page in options.pages:
        programs = programs_of(page)
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / "examples").symlink_to(CHECKOUT / "examples")
            (folder / "cases").symlink_to(CHECKOUT / "tests/conformance/cases")
            for language, program in programs.items():
                if not run(page, language, program, folder, options.library.resolve()):
                    failures.append(f"the {language} examples of {page} failed")
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
