"""Sets the figures that the other benchmarks wrote in docs/ beside their floors and goals, as a Markdown table."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from marks import read_marks

MARKS = read_marks()
SIZES = ["20", "100", "500", "2000"]


@dataclass(frozen=True)
class Target:
    """`sign` is 1 where more is better, and -1 where less is."""

    work: str
    sign: int
    figures: list[float]
    floors: list[float]
    goals: list[float]

    def status(self) -> str:
        def reaches(limits: list[float]) -> bool:
            return all(self.sign * (figure - limit) >= 0 for figure, limit in zip(self.figures, limits, strict=True))

        return (
            "goal"
            if self.goals and reaches(self.goals)
            else "floor"
            if not self.floors or reaches(self.floors)
            else "**missed**"
        )


def rows(command: str, *names: str) -> Iterator[dict[str, str]]:
    """The rows of a benchmark's tables whose first cells are these, each by its columns' names."""
    output = next(text for mark, (_, text) in MARKS.items() if mark.startswith(command))
    for table in re.findall(r"(?:^\|.*\n)+", output, re.MULTILINE):
        head, _, *body = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
        # The cells also go by position, since names repeat.
        yield from (
            dict(enumerate(cells)) | dict(zip(head[::-1], cells[::-1], strict=True))
            for cells in body
            if cells[: len(names)] == list(names)
        )


def figure(command: str, column: str | int, *names: str) -> float:
    cell = next(row[column] for row in rows(command, *names) if column in row)
    return float(cell.rstrip("x%").replace(",", ""))


def accuracy() -> Iterator[Target]:
    for task, floor, goal in (("50 diseases", 88, 94), ("12 diseases, folds by paper", 92, 95)):
        shapes = [float(row["accuracy %"]) for row in rows("hpo_accuracy", task)]
        yield Target(f"accuracy %, {task}, the worse shape", 1, [min(shapes)], [floor], [goal])
    graphs = {"aifb": (91, 95), "mutag": (79, 87), "carcinogenesis": (61, 72), "hepatitis": (89, 95)}
    for task, (floor, goal) in (graphs | {"lymphography": (82, 91), "mammographic": (82, 86)}).items():
        command = "graph_accuracy.py lymphography" if task == "lymphography" else "graph_accuracy"
        yield Target(f"accuracy %, {task}", 1, [figure(command, "accuracy %", task)], [floor], [goal])
    yield Target("accuracy %, cities from names", 1, [figure("linking_accuracy", "accuracy %")], [78], [85])

    floors = dict.fromkeys(["kbann", "ksvm"], (14, 9.5, 6.5, 5.5)) | dict.fromkeys(["tree", "rules"], (22, 14, 9, 7))
    floors |= {"scorecard": (12, 8.5, 6.5, 5), "auto": (10, 7, 5.5, 4.8)}
    learners = [*floors, "easvm"]
    curves = {name: [figure("rule_accuracy.py curves", size, name) for size in SIZES] for name in learners}
    for name, floor in floors.items():
        yield Target(f"splice error % at 20 to 2,000 rows, `{name}`", -1, curves[name], list(floor), [])
    yield Target("the same, the best learner", -1, list(map(min, *curves.values(), strict=False)), [], [7, 4.6, 3.5, 3])
    shares = [curves["easvm"][at] / figure("rule_accuracy.py plain", SIZES[at], "easvm") for at in (0, 1)]
    yield Target("EASVM's error over its plain SVM's, at 20 and 100 rows", -1, shares, [1, 1], [0.67, 0.67])
    folds = [[figure("rule_accuracy.py folds", column, name) for name in learners] for column in (1, 2)]
    yield Target(
        "splice error % in 10 folds, KBANN and the best learner", -1, [folds[0][0], min(folds[0])], [6, 6], [3.2, 3.2]
    )
    yield Target("promoters, the best learner's errors", -1, [min(folds[1])], [5], [2])
    harm = max(
        figure("rule_accuracy.py wrong", none + wrong, name) - figure("rule_accuracy.py wrong", none, name)
        for name in learners
        for none in (1, 4)
        for wrong in (1, 2)
    )
    yield Target("wrong rules, the most points of error added", -1, [harm], [2], [0])


def steps() -> Iterator[Target]:
    f1 = {row[0]: list(map(float, row[1].split("/"))) for row in rows("balancing.py")}
    ours = f1.pop("KnowledgeSampler")
    rivals = [scores for name, scores in f1.items() if "knowledge" not in name]
    above = [best + 0.001 for best in map(max, *rivals, strict=False)]
    yield Target("balancing migbase, F1 of logistic regression and a tree", 1, ours, above, [0.995, 0.95])
    ours, rival = (
        [figure("selection.py", method, "splice, 15 of 60", size) for size in ("20", "100", "2000")]
        for method in ("graph", "mutual information")
    )
    shares = [one / other for one, other in zip(ours, rival, strict=True)]
    yield Target("selection's error over mutual information's, at 20 and 100 rows", -1, shares[:2], [1, 1], [0.5, 1])
    yield Target("the same at 2,000 rows", -1, shares[2:], [], [1])
    for task, floor, goal in (("zoo", 85, 95), ("cities", 90, 97)):
        agreement = figure("linking_agreement", "agreement %", task, "index")
        yield Target(f"linking agreement %, {task}", 1, [agreement], [floor], [goal])


def speed() -> Iterator[Target]:
    for work, peer, floor, goal in (
        ("mining to depth 3, AIFB", "INK", 6, 15),
        ("mining to depth 3, MUTAG", "INK", 3.5, 15),
        ("mining to depth 4, AIFB", "INK", 70, 200),
        ("graph to fitted tree, AIFB", "Ontolearn", 10, 30),
    ):
        times = figure("mining_speed", "speed-up in memory", work)
        yield Target(f"{work}, times faster than {peer}", 1, [times], [floor], [goal])
    for call in ("`kb.load`", "`kb.query`"):
        worst = max(float(row["ratio"]) for row in rows("store_speed") if call in row[0] and row[1] == "in memory")
        yield Target(f"{call}, time over bare Oxigraph's", -1, [worst], [2], [1.2])
    small, large = rows("scale.py")
    yield Target("mining 2 million triples, time over their load's", -1, [float(small["ratio"])], [2.5], [1])
    growth = [float(large["growth"]), float(large["peak, GB"])]
    yield Target("10 million triples, growth and GB", -1, growth, [1.4, 14], [1.1, 6])
    yield Target("endpoint, times faster than kgextension", 1, [figure("endpoint_speed", "speed-up", "1")], [2], [5])
    peers = {row["engine"]: float(row["over semkb's"]) for row in rows("reasoning_speed", "mutag")}
    closure = [peers["owlrl"], peers["reasonable"]]
    yield Target("closure of MUTAG, times faster than owlrl and reasonable", 1, closure, [15, 0], [15, 2])
    for name, floor, goal in (("KSVM", 2, 10), ("EASVM", 2, 10), ("KBANN", 1, 3)):
        times = figure("learner_speed", "times faster", name)
        yield Target(f"{name}, one setting, times faster than its peer", 1, [times], [floor], [goal])
    seconds = [figure("learner_speed", "100,000 synthetic rows, s", name) for name in ("KSVM", "EASVM")]
    yield Target("KSVM and EASVM, seconds for 100,000 rows", -1, seconds, [], [60, 60])
    tuning = max(float(row["ratio"]) for row in rows("learner_speed") if "ratio" in row)
    yield Target("a default fit's time over one setting's", -1, [tuning], [20], [])
    slowest = max(float(row["ratio"]) for row in rows("single_prediction"))
    yield Target("one prediction, time over a scikit-learn tree's", -1, [slowest], [50], [10])
    times = 1 / figure("store_speed", "ratio", "`semkb --help`")
    yield Target("`semkb --help`, times faster than importing pandas", 1, [times], [1], [3])


def main() -> None:
    targets = [*accuracy(), *steps(), *speed()]
    print("| work | figure | floor | goal | reached |\n" + "|---" * 5 + "|")
    for target in targets:
        cells = (
            ", ".join(f"{number:.3g}" for number in each) for each in (target.figures, target.floors, target.goals)
        )
        status = "" if not target.floors and target.status() != "goal" else target.status()
        print(f"| {target.work} | {' | '.join(cells)} | {status} |")
    counts = Counter(target.status() for target in targets)
    floors, goals = (sum(bool(getattr(target, name)) for target in targets) for name in ("floors", "goals"))
    print(f"\n{floors - counts['**missed**']} of {floors} floors are reached, and {counts['goal']} of {goals} goals.")


if __name__ == "__main__":
    main()
