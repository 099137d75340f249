"""Reads refined rules out of a trained network.

Each unit stays a k-of-n rule. Starting from the expert's, single changes (another k, a condition less, a condition
more) are made for as long as they bring the rules' answers closer to the network's.
"""

from collections.abc import Iterator

import numpy as np

from semkb.errors import counted
from semkb.learners.candidates import threshold_between
from semkb.learners.training import Sliced, Training
from semkb.learners.units import Link, Structure, Unit
from semkb.models.fitted import Network, Outcome, Refinement, RuleList
from semkb.models.weighted import Scaled, input_matrix
from semkb.models.wording.conditions import condition_text
from semkb.models.wording.rule_titles import quoted_rule
from semkb.rules.conditions import Compare, Condition, Holds, Not, Rule, Values, at_least, negated
from semkb.rules.truth import Evaluator
from semkb.vocabulary import local_name

_MOST_ROWS = 1500
_MIXTURES = 1000
_NEW_TESTS = 12
_MOST_CHANGES = 40
# The share of the rows that a change must put right.
_WORTHWHILE = 0.004

Form = tuple[int, tuple[Link, ...]]


def refine(network: Network, structure: Structure, training: Training, random: np.random.RandomState) -> Refinement:
    real = np.sort(random.permutation(len(training.classes))[:_MOST_ROWS])
    values, n_rows = _with_mixtures(training, real, random), len(real) + 2 * _MIXTURES
    answers = network.probabilities(values, n_rows).argmax(axis=1)
    n_seen = len(real) + _MIXTURES
    search = _Search(structure, training, Evaluator(Sliced(values, np.arange(n_seen)), n_seen), answers[:n_seen])
    search.run(network)
    rules, changes = search.result()
    same = rules.probabilities(values, n_rows).argmax(axis=1) == answers
    return Refinement(rules, float(same[: len(real)].mean()), float(same[n_seen:].mean()), tuple(changes))


def _with_mixtures(training: Training, real: np.ndarray, random: np.random.RandomState) -> Values:
    """Return the real rows, then mixtures that take most features from one row and the rest from another."""
    pairs = random.choice(real, (2, 2 * _MIXTURES))
    return {
        feature: column[np.append(real, np.where(random.rand(2 * _MIXTURES) < 0.8, *pairs))]
        for feature, column in training.values.items()
    }


class _Search:
    def __init__(self, structure: Structure, training: Training, evaluator: Evaluator, answers: np.ndarray) -> None:
        self.training, self.evaluator, self.answers = training, evaluator, answers
        labels = list(training.labels)
        self.tops = {labels.index(label): unit for label, unit in structure.sufficient.items()}
        others = [int(at) for at in np.argsort(-np.bincount(answers, minlength=len(labels))) if at not in self.tops]
        # Where every class has rules, the commonest is the default too.
        self.default = others[0] if others else int(np.bincount(answers).argmax())
        for at in others[1:]:
            self.tops[at] = structure.necessary.get(labels[at]) or Unit(local_name(labels[at]), 1)
        self.units = list(dict.fromkeys([*structure.units, *self.tops.values()]))
        self.forms: dict[Unit, Form] = {unit: (unit.k, tuple(unit.links)) for unit in self.units}
        self.on: dict[Unit | Condition, np.ndarray] = {}
        self.users = {
            unit: [u for u in self.units if any(source is unit for source, _ in u.links)] for unit in self.units
        }
        self.order = sorted(self.tops)

    def _holds(self, link: Link, changed: dict[Unit, np.ndarray] | None = None) -> np.ndarray:
        source, positive = link
        if (on := changed.get(source) if changed and isinstance(source, Unit) else None) is None:
            if source not in self.on:
                self.on[source] = self.evaluator.fires(source)  # type: ignore[arg-type]
            on = self.on[source]
        return on if positive else ~on

    def _count(self, unit: Unit, changed: dict[Unit, np.ndarray] | None = None) -> np.ndarray:
        return sum((self._holds(link, changed) for link in self.forms[unit][1]), np.zeros(len(self.answers), np.int16))

    def _fidelity(self, changed: dict[Unit, np.ndarray]) -> float:
        """Return the share of rows on which the rules agree with the network, if these units had these values."""
        pending = [user for unit in changed for user in self.users[unit]]
        for user in pending:
            changed[user] = self._count(user, changed) >= self.forms[user][0]
            pending += self.users[user]
        given = np.full(len(self.answers), self.default)
        for position in reversed(self.order):
            given[self._holds((self.tops[position], True), changed)] = position
        return np.count_nonzero(given == self.answers) / len(given)

    def _update(self) -> None:
        for unit in self.units:
            self.on[unit] = self._count(unit) >= self.forms[unit][0]
        self.order.sort(key=lambda at: -np.sum(self.answers[on := self.on[self.tops[at]]] == at) / (on.sum() + 1))

    def run(self, network: Network) -> None:
        self._update()
        expert, before = dict(self.forms), self._fidelity({})
        self._loosen()
        if self._fidelity({}) < before + _WORTHWHILE:
            self.forms = dict(expert)
            self._update()
        new = self._new_tests(network)
        for _ in range(_MOST_CHANGES):
            # Going back to the expert's form is worth a small loss.
            moves = [
                (self._fidelity({unit: values}) + (_WORTHWHILE * 1.5 if form == expert[unit] else 0), unit, form)
                for unit in self.units
                for form, values in self._moves(unit, new.get(unit))
            ]
            best, unit, form = max(moves, key=lambda move: move[0], default=(0, None, None))
            if unit is None or form is None or best < self._fidelity({}) + _WORTHWHILE:
                return
            self.forms[unit] = form
            self._update()

    def _loosen(self) -> None:
        """Set each unit's k on its own first, since no single change helps while a rule and its parts never fire."""
        for position, top in self.tops.items():
            wanted, under = self.answers == position, [top]
            for unit in under:
                under += [source for source, positive in unit.links if positive and isinstance(source, Unit)]
            for unit in (each for each in self.units if each in under and each.links and 0 < wanted.mean() < 1):
                counts = self._count(unit)
                lifts = [np.mean(counts[wanted] >= k) - np.mean(counts[~wanted] >= k) for k in range(unit.k, 0, -1)]
                k = unit.k - int(np.argmax(np.array(lifts) - 0.05 * np.arange(len(lifts))))
                self.forms[unit], self.on[unit] = (k, tuple(unit.links)), counts >= k
        self._update()

    def _moves(self, unit: Unit, new: list[Link] | None) -> Iterator[tuple[Form, np.ndarray]]:
        k, links = self.forms[unit]
        is_high = new is not None or any(top in self.users[unit] for top in self.tops.values())
        if not is_high and k == unit.k:
            return
        counts = self._count(unit)
        options: list[tuple[tuple[Link, ...], np.ndarray, tuple[int, ...]]] = [(links, counts, (k - 1, k + 1, unit.k))]
        if new is not None:
            options += [
                (links[:at] + links[at + 1 :], counts - self._holds(link), (k - 1, k)) for at, link in enumerate(links)
            ]
            options += [((*links, link), counts + self._holds(link), (k, k + 1)) for link in new if link not in links]
        for changed, sums, ks in options:
            yield from (((j, changed), sums >= j) for j in ks if 1 <= j <= len(changed) and (j, changed) != (k, links))

    def _new_tests(self, network: Network) -> dict[Unit, list[Link]]:
        """For each class, return the tests of inputs that correlate most with the network predicting it."""
        tests: list[Condition] = []
        for given in network.inputs:
            if not isinstance(given, Scaled):
                tests += [] if isinstance(given, Not) else [given]
            elif len(known := np.unique((column := self.evaluator.values(given.feature))[np.isfinite(column)])) > 1:
                cuts = np.unique(np.linspace(0, len(known) - 2, 9).astype(int)[1:-1])
                kind, known = given.feature.kind, known.tolist()
                tests += [
                    Compare(given.feature, ">", threshold_between(known[at], known[at + 1], kind, given.feature.unit))
                    for at in cuts
                ]
        passes = input_matrix(tests, self.evaluator)
        passes = (passes - passes.mean(axis=0)) / (passes.std(axis=0) + 0.05)
        found = {}
        for position, top in self.tops.items():
            pulls = passes.T @ ((self.answers == position) - 0.8 * self.on[top])
            best = np.argsort(-np.abs(pulls), kind="stable")[:_NEW_TESTS]
            found[top] = list[Link]((tests[at] if pulls[at] > 0 else negated(tests[at]), True) for at in best)
        return found

    def result(self) -> tuple[RuleList, list[str]]:
        conditions: dict[Unit, Condition] = {}
        changed: set[Unit] = set()

        def condition(link: Link) -> Condition:
            source, positive = link
            if isinstance(source, Unit):
                is_named = source.is_head and source not in changed
                source = Holds(source.name, conditions[source]) if is_named else conditions[source]
            return source if positive else negated(source)

        def text(link: Link) -> str:
            if not isinstance(link[0], Unit) or not link[0].is_head:
                return condition_text(condition(link))
            return f"{'meets' if link[1] else 'does not meet'} {quoted_rule(link[0].name)}"

        changes = []
        for unit in self.units:
            k, links = self.forms[unit]
            conditions[unit] = at_least(k, map(condition, links))
            edits = [f"dropped ({text(link)})" for link in unit.links if link not in links]
            edits += [f"added ({text(link)})" for link in links if link not in unit.links]
            if links and (edits or k != unit.k):
                before = f" instead of {unit.k} of {len(unit.links)}" if unit.links else ", and is new"
                needs = f"needs {k} of {counted(len(links), 'condition')}{before}"
                changes.append("; ".join([f"{quoted_rule(unit.name)} {needs}", *edits]))
            if edits or k != unit.k or any(source in changed for source, _ in links if isinstance(source, Unit)):
                changed.add(unit)

        training, left = self.training, np.arange(len(self.training.classes))
        order = [at for at in self.order if self.forms[self.tops[at]][1]]
        rules = [Rule(training.labels[at], conditions[self.tops[at]], self.tops[at].name) for at in order]
        outcomes = []
        for at, rule in zip((*order, self.default), (*rules, None), strict=True):
            taken = left if rule is None else left[training.evaluator.fires(rule.body)[left]]
            certain = tuple(np.eye(len(training.labels))[at].tolist())
            outcomes.append(Outcome(training.labels[at], certain, training.support(taken)))
            left = np.setdiff1d(left, taken)
        return RuleList(tuple(rules), tuple(outcomes)), changes
