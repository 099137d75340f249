"""A seeded generator of synthetic headache diaries and health records.

The numbers below are made up. They follow the textbook picture of each headache loosely, and describe no
real population. Each triple of them is for migraine, tension-type and cluster headache, in that order.
"""

import math
from collections.abc import Mapping
from datetime import datetime, timedelta
from random import Random

from semkb.errors import InputError

NAMESPACE = "https://example.org/semkb/headache#"
PATIENTS = "https://example.org/semkb/clinic/"
DIAGNOSES = ("Migraine", "TensionTypeHeadache", "ClusterHeadache")

Odds = Mapping[str, tuple[float, float, float]]

_SHARES = (0.55, 0.35, 0.10)
_ATYPICAL = 0.06  # patients whose diary mostly looks like another headache
_ODD_ATTACK = 0.12  # attacks of another kind than the patient usually has
_LEFT_BLANK = 0.15  # details missing from a diary entry, on average
_NO_DIARY = 0.03
_FIRST_DAY = datetime(2024, 1, 1)

_TYPICAL_MINUTES = (650, 260, 75)
_TYPICAL_INTENSITY = (6.6, 4.4, 8.3)
_TYPICAL_AGE = (36, 42, 40)
_TYPICAL_DAYS = (5, 8, 11)
_ONE_OF: dict[str, Odds] = {
    "laterality": {"unilateral": (0.65, 0.25, 0.92), "bilateral": (0.35, 0.75, 0.08)},
    "painCharacter": {
        "pulsating": (0.6, 0.18, 0.2),
        "pressing": (0.28, 0.72, 0.1),
        "stabbing": (0.12, 0.1, 0.7),
    },
    "location": {
        "orbit": (0.12, 0.04, 0.5),
        "brow": (0.1, 0.08, 0.25),
        "temple": (0.4, 0.22, 0.2),
        "forehead": (0.2, 0.26, 0.05),
        "crown": (0.06, 0.1, 0),
        "occiput": (0.07, 0.16, 0),
        "nape": (0.05, 0.14, 0),
    },
}
_ANY_OF: dict[str, Odds] = {
    "symptom": {
        "nausea": (0.55, 0.05, 0.15),
        "vomiting": (0.2, 0.01, 0.04),
        "photophobia": (0.62, 0.14, 0.3),
        "phonophobia": (0.52, 0.16, 0.2),
        "worseWithActivity": (0.6, 0.15, 0.08),
        "visualAura": (0.15, 0.01, 0.03),
        "sensoryAura": (0.06, 0.01, 0.01),
        "scalpTenderness": (0.15, 0.4, 0.08),
        "restlessness": (0.05, 0.05, 0.65),
        "tearing": (0.07, 0.02, 0.6),
        "redEye": (0.03, 0.01, 0.45),
        "droopingEyelid": (0.01, 0, 0.25),
        "blockedNose": (0.05, 0.03, 0.35),
        "runnyNose": (0.03, 0.02, 0.35),
        "facialSweating": (0.02, 0.01, 0.2),
    },
    "trigger": {
        "stress": (0.3, 0.45, 0.1),
        "poorSleep": (0.25, 0.25, 0.15),
        "screenWork": (0.08, 0.22, 0.03),
        "alcohol": (0.08, 0.04, 0.25),
        "skippedMeal": (0.14, 0.08, 0.02),
        "brightLight": (0.14, 0.04, 0.04),
        "weatherChange": (0.1, 0.08, 0.08),
    },
}
_SEX: Odds = {"female": (0.74, 0.55, 0.28), "male": (0.26, 0.45, 0.72)}
_SMOKES: Odds = {"true": (0.18, 0.2, 0.55), "false": (0.82, 0.8, 0.45)}
_CONDITIONS: Odds = {
    "asthma": (0.1, 0.08, 0.08),
    "hypertension": (0.12, 0.15, 0.15),
    "neckPain": (0.14, 0.3, 0.08),
    "depression": (0.17, 0.15, 0.2),
    "anxiety": (0.18, 0.2, 0.12),
    "insomnia": (0.15, 0.18, 0.2),
    "sleepApnoea": (0.03, 0.04, 0.18),
}
_FAMILY_HISTORY: Odds = {
    "Migraine": (0.48, 0.16, 0.16),
    "TensionTypeHeadache": (0.15, 0.25, 0.12),
    "ClusterHeadache": (0.01, 0.01, 0.08),
}
_DRUGS: Odds = {
    "paracetamol": (0.35, 0.5, 0.25),
    "ibuprofen": (0.3, 0.35, 0.2),
    "naproxen": (0.14, 0.12, 0.08),
    "sumatriptan": (0.18, 0.03, 0.3),
    "rizatriptan": (0.13, 0.02, 0.03),
    "zolmitriptan": (0.09, 0.02, 0.1),
    "propranolol": (0.11, 0.03, 0.03),
    "metoprolol": (0.08, 0.05, 0.05),
    "verapamil": (0.02, 0.02, 0.25),
    "amitriptyline": (0.09, 0.16, 0.04),
}
_REMARKS: Odds = {
    "Lies down in a dark room.": (0.35, 0.08, 0.05),
    "Misses work on bad days.": (0.3, 0.1, 0.3),
    "Describes a tight band around the head.": (0.07, 0.33, 0.02),
    "Carries on with daily tasks.": (0.1, 0.35, 0.04),
    "Wakes at night with the pain.": (0.1, 0.04, 0.45),
    "Paces the room.": (0.02, 0.02, 0.3),
    "Works at a desk.": (0.3, 0.36, 0.28),
    "Drinks coffee daily.": (0.3, 0.3, 0.3),
    "Neurological examination normal.": (0.5, 0.5, 0.5),
}


def synthetic_clinic(patients: int = 300, seed: int = 0, *, undiagnosed: int = 0) -> str:
    """Make up the patients of a headache clinic, in the terms of `ontologies/headache.ttl`.

    A little over half have migraine, a third tension-type headache and a tenth cluster headache. Diaries
    are incomplete, everyone has the odd attack of another kind, and some patients are atypical throughout.

    Parameters
    ----------
    patients : int, default 300
        How many there are in all: `clinic:patient001` and onwards.
    seed : int, default 0
        The same seed gives the same text.
    undiagnosed : int, default 0
        How many of them, the last ones, have no `hd:diagnosis`. Their other facts stay the same, so a call
        without it tells their true diagnoses.

    Returns
    -------
    str
        Turtle, without the ontology.

    Examples
    --------
    >>> turtle = synthetic_clinic(20, undiagnosed=5)
    >>> turtle.count("a hd:Patient"), turtle.count("hd:diagnosis")
    (20, 15)
    """
    if patients < 1 or not 0 <= undiagnosed <= patients:
        raise InputError(
            f"A clinic needs at least one patient, and from none to all of them undiagnosed,"
            f" not {undiagnosed} of {patients}."
        )
    random = Random(seed)
    # By quota, so that a small clinic has its cluster patients too.
    kinds = [kind for kind in (2, 1) for _ in range(round(_SHARES[kind] * patients))]
    kinds += [0] * (patients - len(kinds))
    random.shuffle(kinds)
    blocks = [
        "# Synthetic patients made by semkb. They are not real people.\n"
        f"@prefix hd: <{NAMESPACE}> .\n@prefix clinic: <{PATIENTS}> .\n"
        "@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .\n"
    ]
    for number, kind in enumerate(kinds, 1):
        blocks += _Patient(random, kind).describe(f"{number:03}", diagnosed=number <= patients - undiagnosed)
    return "\n".join(blocks)


def _block(subject: str, facts: list[str]) -> str:
    return subject + " " + " ;\n    ".join(facts) + " .\n"


class _Patient:
    """One patient's lasting traits, from which the record and each attack are drawn."""

    def __init__(self, random: Random, kind: int) -> None:
        self.random, self.kind = random, kind
        self.usual_attack = self._another_kind(kind) if random.random() < _ATYPICAL else kind
        self.diligence = 1 - random.uniform(0, 2 * _LEFT_BLANK)
        self.pain_offset = random.gauss(0, 1.1)
        self.duration_factor = random.lognormvariate(0, 0.6)
        # Traits that last keep a long diary from averaging out to the textbook.
        self.proneness = {name: random.lognormvariate(-0.2, 0.7) for odds in _ANY_OF.values() for name in odds}

    def describe(self, number: str, *, diagnosed: bool) -> list[str]:
        count = 0 if self.random.random() < _NO_DIARY else self.random.randint(2, 10)
        attacks = [f"clinic:attack{number}-{nth}" for nth in range(1, count + 1)]
        facts = ["a hd:Patient", f"hd:hasRecord clinic:record{number}"]
        if diagnosed:
            facts.append(f"hd:diagnosis hd:{DIAGNOSES[self.kind]}")
        facts += [f"hd:hasAttack {attack}" for attack in attacks]
        blocks = [_block(f"clinic:patient{number}", facts), _block(f"clinic:record{number}", self._record())]
        day = self.random.randrange(240)
        for attack in attacks:
            day += self.random.randint(1, 4 if self.usual_attack == 2 else 14)
            blocks.append(_block(attack, self._attack(day)))
        return blocks

    def _record(self) -> list[str]:
        random, kind = self.random, self.kind
        days = min(max(round(_TYPICAL_DAYS[kind] * random.lognormvariate(0, 0.6)), 1), 30)
        details = [
            f"hd:age {min(max(round(random.gauss(_TYPICAL_AGE[kind], 12)), 18), 85)}",
            f"hd:sex hd:{self._one_of(_SEX, kind)}",
            *self._filled_in([f"hd:smokes {self._one_of(_SMOKES, kind)}", f"hd:headacheDaysPerMonth {days}"]),
            *(f"hd:condition hd:{name}" for name in self._any_of(_CONDITIONS, kind)),
            *(f"hd:familyHistory hd:{name}" for name in self._any_of(_FAMILY_HISTORY, kind)),
        ]
        for drug in self._any_of(_DRUGS, kind):
            months = math.ceil(random.expovariate(1 / 12))
            details.append(f"hd:hasPrescription [ a hd:Prescription ; hd:drug hd:{drug} ; hd:monthsTaken {months} ]")
        if remarks := self._any_of(_REMARKS, self.usual_attack):
            details.append(f'hd:note "{" ".join(remarks)}"')
        return ["a hd:HealthRecord", *details]

    def _attack(self, day: int) -> list[str]:
        random = self.random
        kind = self._another_kind(self.usual_attack) if random.random() < _ODD_ATTACK else self.usual_attack
        start = _FIRST_DAY + timedelta(days=day, minutes=15 * random.randrange(96))
        minutes = _TYPICAL_MINUTES[kind] * self.duration_factor * random.lognormvariate(0, 0.5)
        intensity = round(random.gauss(_TYPICAL_INTENSITY[kind] + self.pain_offset, 1.2))
        details = [
            f"hd:durationMinutes {max(5 * round(minutes / 5), 10)}",
            f"hd:intensity {min(max(intensity, 1), 10)}",
            *(f"hd:{link} hd:{self._one_of(odds, kind)}" for link, odds in _ONE_OF.items()),
            *(f"hd:{link} hd:{name}" for link, odds in _ANY_OF.items() for name in self._any_of(odds, kind)),
        ]
        return ["a hd:Attack", f'hd:startedAt "{start.isoformat()}"^^xsd:dateTime', *self._filled_in(details)]

    def _filled_in(self, details: list[str]) -> list[str]:
        return [detail for detail in details if self.random.random() < self.diligence]

    def _another_kind(self, kind: int) -> int:
        return self.random.choices(range(3), [0 if other == kind else share for other, share in enumerate(_SHARES)])[0]

    def _one_of(self, odds: Odds, kind: int) -> str:
        return self.random.choices(list(odds), [chances[kind] for chances in odds.values()])[0]

    def _any_of(self, odds: Odds, kind: int) -> list[str]:
        return [
            name for name, chances in odds.items() if self.random.random() < chances[kind] * self.proneness.get(name, 1)
        ]
