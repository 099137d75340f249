"""Reruns the benchmarks, and writes each one's output between its two marks in docs/.

    benchmarks/peers/setup.sh
    python benchmarks/run_all.py [START OF A MARK ...]

The pages themselves list the scripts and their arguments, in marks of the form `<!-- script arguments -->`. Use an idle
machine. A script that fails keeps its old figures, and makes the exit status 1.
"""

import re
import subprocess
import sys
from pathlib import Path
from time import monotonic

HERE = Path(__file__).resolve().parent
PAGES = sorted((HERE.parent / "docs").glob("*.md"))
_MARKED = re.compile(r"^<!-- (\w+\.py[^\n]*) -->\n.*?^<!-- end -->", re.MULTILINE | re.DOTALL)


def main() -> int:
    commands = {command: page for page in PAGES for command in _MARKED.findall(page.read_text(encoding="utf-8"))}
    wanted = tuple(sys.argv[1:]) or ("",)
    if unknown := [start for start in wanted if not any(command.startswith(start) for command in commands)]:
        sys.exit(f"No mark in docs/ starts with {unknown[0]}.")
    failures = 0
    for command in (each for each in commands if each.startswith(wanted)):
        script, *arguments = command.split()
        start = monotonic()
        done = subprocess.run([sys.executable, HERE / script, *arguments], stdout=subprocess.PIPE, encoding="utf-8")
        print(f"{command}: {'failed' if done.returncode else 'done'} in {monotonic() - start:.0f} s", flush=True)
        failures += bool(done.returncode)
        if not done.returncode:
            _write(commands[command], command, done.stdout.strip())
    return int(failures > 0)


def _write(page: Path, command: str, output: str) -> None:
    section = f"<!-- {command} -->\n\n{output}\n\n<!-- end -->"
    text = _MARKED.sub(lambda found: section if found[1] == command else found[0], page.read_text(encoding="utf-8"))
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    sys.exit(main())
