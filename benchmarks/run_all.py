"""Reruns the benchmarks, and writes each one's output between its two marks in docs/benchmarks.md.

    benchmarks/peers/setup.sh
    python benchmarks/run_all.py [START OF A MARK ...]

The page itself lists the scripts and their arguments, in marks of the form `<!-- script arguments -->`. Use an idle
machine. A script that fails keeps its old figures, and makes the exit status 1.
"""

import re
import subprocess
import sys
from pathlib import Path
from time import monotonic

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs" / "benchmarks.md"
_MARKED = re.compile(r"^<!-- (\w+\.py[^\n]*) -->\n.*?^<!-- end -->", re.MULTILINE | re.DOTALL)


def main() -> int:
    commands = _MARKED.findall(PAGE.read_text(encoding="utf-8"))
    wanted = tuple(sys.argv[1:]) or ("",)
    if unknown := [start for start in wanted if not any(command.startswith(start) for command in commands)]:
        sys.exit(f"No mark in {PAGE} starts with {unknown[0]}.")
    failures = 0
    for command in (each for each in commands if each.startswith(wanted)):
        script, *arguments = command.split()
        start = monotonic()
        done = subprocess.run([sys.executable, HERE / script, *arguments], stdout=subprocess.PIPE, encoding="utf-8")
        print(f"{command}: {'failed' if done.returncode else 'done'} in {monotonic() - start:.0f} s", flush=True)
        failures += bool(done.returncode)
        if not done.returncode:
            _write(command, done.stdout.strip())
    return int(failures > 0)


def _write(command: str, output: str) -> None:
    section = f"<!-- {command} -->\n\n{output}\n\n<!-- end -->"
    page = _MARKED.sub(lambda found: section if found[1] == command else found[0], PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    sys.exit(main())
