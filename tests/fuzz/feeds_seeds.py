"""Writes seeds for the fuzzer of feeds into a folder: tables, JSON, sound and pictures."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "command"))

from support import PICTURES
from test_sound import FILES

TABLE = 'Title\n\na_0,a_1,b,c\n1.5,-2e3,7,"x, ""y"""\n.25,True,8,z\n'
TEXTS = [
    TABLE,
    "sep=;\r\n" + TABLE.replace(",", ";").replace(".", ","),
    "1 2\n3 4\n",
    "b\n1\n2\n",
    '{"instances": [{"a": [1, 2.5], "b": [3], "c": "x"}]}',
    "[1, 2]\n[3, 4]\n",
]

if __name__ == "__main__":
    pictures = [file.read_bytes() for file in sorted(PICTURES.iterdir()) if file.suffix in (".gif", ".webp")]
    for number, content in enumerate([*map(str.encode, TEXTS), TABLE.encode("utf-16"), *FILES, *pictures]):
        (Path(sys.argv[1]) / str(number)).write_bytes(content)
