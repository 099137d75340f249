"""What a search explored, kept and pruned, and why."""

from collections import Counter
from dataclasses import dataclass, field

from semkb.errors import counted, some_of

RARE = "too rare or too many missing values"
CONSTANT = "the same for every entity"
UNRELATED = "no relation to the target"
DUPLICATE = "duplicate of a simpler feature"
REDUNDANT = "redundant beside a superclass"
OUTRANKED = "outranked (max_features)"

FEW_ENTITIES = "reached by too few entities"
HUB = "through a hub"
OVER_BUDGET = "over the memory budget (memory_mb)"
NOTHING_NEW = "reaches nothing new"
PROSE = "a vocabulary's own prose"
BACK_TO_EXAMPLES = "back through a term or category to other examples"
OFF_TOPIC = "unrelated to the concept"
TOO_MANY = "not extended (max_paths)"


@dataclass
class Level:
    """One level of the search. The counters map a reason to how many were pruned for it."""

    depth: int
    paths: int = 0
    candidates: int = 0
    kept: int = 0
    useful: bool = False
    pruned: Counter[str] = field(default_factory=Counter)
    pruned_paths: Counter[str] = field(default_factory=Counter)


@dataclass
class MiningSummary:
    """The account of one search. Print it, or read its fields."""

    entities: int
    sample: int
    levels: list[Level] = field(default_factory=list)
    stopped: str = ""
    too_large: list[str] = field(default_factory=list)
    """The paths dropped for passing through a hub or exceeding the memory budget."""
    pruning: str = ""
    """What relatedness pruning did, if there is a concept."""
    hidden: dict[str, str] = field(default_factory=dict)
    unknown_entities: list[str] = field(default_factory=list)

    @property
    def kept(self) -> int:
        return sum(level.kept for level in self.levels)

    @property
    def candidates(self) -> int:
        return sum(level.candidates for level in self.levels)

    @property
    def over_budget(self) -> int:
        return sum(level.pruned_paths[OVER_BUDGET] for level in self.levels)

    def __str__(self) -> str:
        scored = f"a sample of {self.sample:,} of " if self.sample < self.entities else ""
        scored += f"{self.entities:,} entities"
        lines = [f"Kept {self.kept:,} of {self.candidates:,} candidate features, scored on {scored}."]
        for level in self.levels:
            explored = f"{counted(level.paths, 'path')}, {counted(level.candidates, 'candidate')}"
            lines.append(f"Level {level.depth}: {explored}, {level.kept:,} kept")
            for what, reasons in (("feature", level.pruned), ("path", level.pruned_paths)):
                pruned = ((reason, n) for reason, n in reasons.most_common() if n)
                lines += [f"  {n:>9,} {what}{'s' if n > 1 else ''}: {reason}" for reason, n in pruned]
        lines.append(f"Stopped: {self.stopped}.")
        lines.append(self.pruning or "Relatedness pruning is off: no concept was given.")
        if self.too_large:
            lines.append(f"Too large to follow: {some_of(self.too_large, 3)}.")
        lines += [f"Hidden: {iri} ({reason})" for iri, reason in self.hidden.items()]
        if self.unknown_entities:
            lines.append(f"Not in the graph: {some_of(self.unknown_entities, 3)}.")
        return "\n".join(lines)
