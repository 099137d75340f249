"""Support vector machines and networks, by their largest weights and their refined rules."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from semkb.errors import counted
from semkb.models.fitted import Network
from semkb.models.weighted import Machine, Machines
from semkb.models.wording.branches import rule_lines
from semkb.models.wording.conditions import input_text
from semkb.models.wording.layout import Line
from semkb.models.wording.rule_titles import RuleTitles, quoted_rule

_WEIGHTS_SHOWN = 10
_QUOTED_RULE = re.compile(quoted_rule('([^"]*)'))


def duel_text(machine: Machine, names: Sequence[str]) -> str:
    rest = names[1 - machine.positive] if len(names) == 2 else "the rest"
    return f"For {names[machine.positive]} against {rest if machine.negative is None else names[machine.negative]}"


def machine_lines(model: Machines, names: Sequence[str], titles: RuleTitles) -> Iterator[Line]:
    size = f"{counted(len(model.machines), 'support vector machine')} on {counted(len(model.inputs), 'input')}"
    if model.kernel:
        yield Line(f"{size}, with the kernel {model.kernel.name} and {len(model.kernel.landmarks):,} landmarks.")
    else:
        yield Line(f"{size}. The largest weights:")
    for machine in () if model.kernel else model.machines:
        heading = f"{duel_text(machine, names)}:"
        yield Line(heading, "heading", section=heading)
        for at in np.argsort(-np.abs(machine.weights), kind="stable")[:_WEIGHTS_SHOWN]:
            if weight := machine.weights[at]:
                yield Line(input_text(model.inputs[at], titles), "condition", (f"{weight:+.2f}",), section=heading)
    if model.slacks:
        yield Line("How far the data overruled each rule (0: not at all; over 1: the model can contradict it):")
        yield from (Line(titles.refer(name), "plain", (f"{slack:.2f}",)) for name, slack in model.slacks)


def network_lines(model: Network, names: Sequence[str], titles: RuleTitles) -> Iterator[Line]:
    units = sum(len(layer.names) for layer in model.layers[:-1])
    yield Line(f"Network of {counted(units, 'unit')} on {counted(len(model.inputs), 'input')}.")
    if refined := model.refined:
        yield Line(
            f"These refined rules give its answer for {refined.fidelity:.1%} of the training rows and "
            f"{refined.fidelity_unseen:.1%} of new mixtures of them:"
        )
        yield from rule_lines(refined.rules, names, titles)
        yield Line("Changes from the expert's rules:" if refined.changes else "The expert's rules are unchanged.")
        # The changes were written during the fit, which does not know the classes' names.
        for change in refined.changes:
            yield Line(_QUOTED_RULE.sub(lambda found: titles.refer(found[1]), change), "plain", depth=1)
