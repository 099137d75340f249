"""Reruns the benchmarks, and writes each one's output between its two marks in docs/.

    benchmarks/peers/setup.sh
    python benchmarks/run_all.py [START OF A MARK ...]

The pages themselves list the scripts and their arguments, in marks of the form `<!-- script arguments -->`. Use an idle
machine. A script that fails keeps its old figures, and makes the exit status 1. The table of targets comes last.
"""

import subprocess
import sys
from time import monotonic

from marks import HERE, read_marks, write_mark

SUMMARY = "targets.py"


def main() -> int:
    marks, wanted = read_marks(), tuple(sys.argv[1:]) or ("",)
    if unknown := [start for start in wanted if not any(command.startswith(start) for command in marks)]:
        sys.exit(f"No mark in docs/ starts with {unknown[0]}.")
    failures = 0
    for command in [*(each for each in marks if each.startswith(wanted) and each != SUMMARY), SUMMARY]:
        script, *arguments = command.split()
        start = monotonic()
        done = subprocess.run([sys.executable, HERE / script, *arguments], stdout=subprocess.PIPE, encoding="utf-8")
        print(f"{command}: {'failed' if done.returncode else 'done'} in {monotonic() - start:.0f} s", flush=True)
        failures += bool(done.returncode)
        if not done.returncode:
            write_mark(marks[command][0], command, done.stdout.strip())
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
