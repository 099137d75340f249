"""Lays out KBANN's layers: each weight's first value, and how freely training may change it."""

from dataclasses import dataclass

import numpy as np

from semkb.learners.design import Design, design_of, relevance
from semkb.learners.training import Training
from semkb.learners.units import Structure, Unit
from semkb.models.weighted import Input, input_matrix

# Standard deviations of the changes that training may make. For a link from an input, times that input's relevance.
_TO_OUTPUT, _TO_RULE, _TO_EXTRA = 8.0, 0.5, 4.0
_RULE_LINK, _BETWEEN_UNITS, _FROM_EXTRA = 0.25, 0.3, 1.0
_GAIN, _THRESHOLD, _FREE = 0.5, 1.0, 10.0
# Units as sharp as the rules pass on no gradient, so training starts from this omega.
_SOFT = 2.0


@dataclass(eq=False, repr=False, kw_only=True)
class Settings:
    """The parameters of `KBANNClassifier` that shape its network. It documents them."""

    rule_weights: str = "pulled"
    omega: float | None = None
    phi: float | None = None
    extra_units: int = 8
    extra_links: bool = True
    alpha: float | str = "auto"


@dataclass
class Plan:
    """One layer. A unit's sum is `gain * (weights @ earlier + bias)`, where the gain is its omega.

    `start` has a row per unit: its weights, its bias, and the logarithm of its gain. `freedom` holds the standard
    deviation of each one's change, 0 if it is frozen; `noise`, in those units, breaks the symmetry.
    """

    names: list[str]
    linear: list[bool]
    start: np.ndarray
    freedom: np.ndarray
    noise: np.ndarray


@dataclass(frozen=True)
class Wiring:
    inputs: list[Input]
    matrix: np.ndarray
    plans: list[Plan]


class Wirer:
    def __init__(self, structure: Structure, training: Training, settings: Settings, is_trained: bool) -> None:
        self.structure, self.training, self.settings, self.is_trained = structure, training, settings, is_trained
        design = design_of(training, matches=False)
        known, sources = set(design.inputs), (source for unit in structure.units for source, _ in unit.links)
        tests = dict.fromkeys(source for source in sources if not isinstance(source, Unit) and source not in known)
        self.inputs: list[Input] = [*design.inputs, *tests]
        self.matrix = np.hstack([design.matrix, input_matrix(list(tests), training.evaluator)])
        self.columns: dict[object, int] = {each: at for at, each in enumerate(self.inputs)}
        self.uniform = None if isinstance(settings.alpha, str) else settings.alpha**-0.5
        self.relevance = np.zeros(len(self.inputs))
        self.relevance[: len(design.inputs)] = 1 if self.uniform else _leftover_relevance(design, training)
        self.is_graded, self.extra = settings.omega is None, slice(0)
        # Each link of a unit is a little off 0 or 1, and together they must stay well within half a link.
        self.sharp = 4 * np.log(8 * max((len(unit.links) for unit in structure.units), default=1))

    def wiring(self, random: np.random.RandomState) -> Wiring:
        plans, width, units = [], len(self.inputs), self.structure.units
        tops = set(self.structure.sufficient.values())
        for depth in range(1, max((unit.depth for unit in units), default=1) + 1):
            own = [unit for unit in units if unit.depth == depth]
            rows = [self._rule_unit(unit, width) for unit in own]
            if depth == 1:
                rows += [self._extra_unit(width)] * self.settings.extra_units
                self.extra = slice(width + len(own), width + len(rows))
            names = [unit.name for unit in own] + [f"extra {n + 1}" for n in range(len(rows) - len(own))]
            linear = [self.is_graded and unit in tops for unit in own] + [False] * (len(rows) - len(own))
            self.columns |= {unit: width + at for at, unit in enumerate(own)}
            if rows:
                plans.append(self._plan(names, linear, rows, random))
            width += len(rows)
        outputs = [self._output(label, width) for label in self.training.labels]
        plans.append(self._plan(list(self.training.labels), [True] * len(outputs), outputs, random))
        return Wiring(self.inputs, self.matrix, plans)

    def _plan(
        self, names: list[str], linear: list[bool], rows: list[np.ndarray], random: np.random.RandomState
    ) -> Plan:
        start, freedom, noise = np.stack(rows, axis=1)
        noise = noise * random.randn(*noise.shape)
        return Plan(names, linear, start, freedom, noise if self.is_trained else np.zeros_like(noise))

    def _row(self, width: int, from_inputs: float, from_units: float) -> np.ndarray:
        """Return a unit's start, freedom and noise. A freedom of 0 leaves out the links from inputs or from units."""
        row = np.zeros((3, width + 2))
        row[1, : len(self.inputs)] = self.relevance * (self.uniform or from_inputs) if from_inputs else 0
        row[1, len(self.inputs) : width] = (self.uniform or from_units) if from_units else 0
        row[1, -2], row[2] = _FREE, 0.01
        return row

    def _extra_unit(self, width: int) -> np.ndarray:
        row = self._row(width, _TO_EXTRA, 0)
        row[2, :-2] = 0.03 if self.uniform else 0.3
        return row

    def _rule_unit(self, unit: Unit, width: int) -> np.ndarray:
        """Lay out a rule's unit. As published, extra links come from inputs in the first layer, later from units."""
        settings = self.settings
        omega = settings.omega or (_SOFT if self.is_trained else self.sharp)
        from_inputs = _TO_RULE if settings.extra_links and (unit.depth == 1 or self.is_graded) else 0
        row = self._row(width, from_inputs, _BETWEEN_UNITS if settings.extra_links and not self.is_graded else 0)
        row[1] /= omega
        links = [self.columns[source] for source, _ in unit.links]
        np.add.at(row[0], links, [1 if positive else -1 for _, positive in unit.links])
        row[0, -2:] = -unit.threshold - 0.5 + (settings.phi / omega if settings.phi else 0.5), np.log(omega)
        free, shift = (self.uniform or _FREE) / omega, _THRESHOLD * np.sqrt(len(links))
        freedoms = {"pulled": (_RULE_LINK, shift), "frozen": (0, 0 if settings.phi else shift)}
        row[1, links], row[1, -2] = freedoms.get(settings.rule_weights, (free, free))
        row[1, -1] = _GAIN if self.is_graded else 0
        if settings.rule_weights == "random":
            row[0, :-1] = 0
        return row

    def _output(self, label: str, width: int) -> np.ndarray:
        structure, settings, advice = self.structure, self.settings, self.training.advice
        from_inputs = _TO_OUTPUT if settings.extra_links and self.is_graded else 0
        row = self._row(width, from_inputs, _BETWEEN_UNITS if settings.extra_links else 0)
        row[1, self.extra] = self.uniform or _FROM_EXTRA
        for tops in (structure.sufficient, structure.necessary):
            if (unit := tops.get(label)) is None:
                continue
            is_necessary, at = tops is structure.necessary, self.columns[unit]
            trusts = [trust for r, trust in advice.reliance.items() if (r.head, r.necessary) == (label, is_necessary)]
            trust = max(trusts) if self.is_trained and self.is_graded else 1
            if settings.rule_weights == "random":
                trust = 0
            if is_necessary:
                n_links = sum(len(each.links) for each in structure.units)
                row[0, at] = trust * (2 * _SOFT if self.is_trained else self.sharp * (1 + n_links))
                row[0, -2] -= row[0, at]
            else:
                row[0, at] = trust * (2 * settings.omega if settings.omega else 1)
                row[0, -2] = -trust * (settings.omega or 0)
            is_frozen = settings.rule_weights == "frozen" and not self.is_graded
            row[1, at] = 0 if is_frozen else self.uniform or _BETWEEN_UNITS * (6 if is_necessary else 1)
        return row


def _leftover_relevance(plain: Design, training: Training) -> np.ndarray:
    """Estimate the standard deviation of each plain input's weight, beyond what the rules' graded matches explain."""
    design = design_of(training, matches=True) if training.rules else plain
    found = dict(zip(design.inputs, np.sqrt(relevance(design, training).variances), strict=True))
    return np.array([found[each] for each in plain.inputs])
