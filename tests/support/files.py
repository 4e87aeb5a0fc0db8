import subprocess
import sys

_SCAN = """
import sys
from pathlib import Path
needles = [bytes.fromhex(line) for line in sys.stdin.read().split()]
by_start = {}
for needle in needles:
    by_start.setdefault(needle[:8], []).append(needle)
for root in map(Path, sys.argv[1:]):
    for file in [root, *root.rglob("*")]:
        try:
            data = file.read_bytes() if file.is_file() else b""
        except FileNotFoundError:
            continue
        if len(needles) > 100:
            starts = {data[at : at + 8] for at in range(len(data))} & by_start.keys()
            found = [one for start in starts for one in by_start[start] if one in data]
        else:
            found = [one for one in needles if one in data]
        print(*(one.hex() for one in found))
"""


def found_in_files(needles, *roots):
    """Which of these byte strings any file under the roots has.

    Another process reads them: closing a file here would drop this process's SQLite locks on it.
    """
    done = subprocess.run(
        [sys.executable, "-c", _SCAN, *map(str, roots)],
        input="\n".join(bytes(needle).hex() for needle in needles),
        capture_output=True,
        text=True,
        check=True,
    )
    return {bytes.fromhex(one) for one in done.stdout.split()}
