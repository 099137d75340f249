"""Decides when two spellings of a label or a category are one value."""

from collections import Counter, defaultdict
from collections.abc import Mapping

_LONGEST_CODE, _LONGEST_MIXED_CODE = 2, 6
_OFTEN, _OFTEN_SHARE = 3, 0.1


def trimmed(text: str) -> str:
    return " ".join(text.split())


def caseless(text: str) -> str:
    """Return the text as it is compared: in lower case, with single spaces, and none at its ends."""
    return trimmed(text).lower()


def usual_spellings(counts: Mapping[str, int]) -> tuple[dict[str, str], list[list[str]]]:
    """Return for each spelling the commonest one of the same value, and the groups of codes that stay apart.

    Spellings that differ only in case or spaces are one value, unless they are short codes that each occur often.
    Of equally common ones, that wins which is cased like most other texts.

    >>> usual_spellings({"Flu": 9, "flu ": 7, "Aa": 5, "aa": 4})
    ({'Flu': 'Flu', 'flu ': 'Flu', 'Aa': 'Aa', 'aa': 'aa'}, [['Aa', 'aa']])
    """
    groups = defaultdict[str, Counter[str]](Counter)
    cases = Counter[tuple[bool, bool]]()
    for text, count in counts.items():
        groups[caseless(text)][trimmed(text)] += count
        cases[_case(text)] += count
    usual, apart = dict[str, str](), list[list[str]]()
    for group in groups.values():
        ranked = sorted(group, key=lambda text: (-group[text], -cases[_case(text)], text))
        often = [text for text in ranked if group[text] >= max(_OFTEN, _OFTEN_SHARE * group[ranked[0]])]
        if len(often) > 1 and any(map(_is_code, often)):
            apart.append(sorted(group))
            usual |= {text: text for text in group}
        else:
            usual |= dict.fromkeys(group, ranked[0])
    return {text: usual[trimmed(text)] for text in counts}, apart


def _case(text: str) -> tuple[bool, bool]:
    return text.islower(), text.isupper()


def _is_code(text: str) -> bool:
    """Return whether case may carry meaning here, as in `Aa` or `AaBb`, but not in `No` or `Flu`."""
    is_cased_as_word = text in (text.lower(), text.upper(), text.title(), text.capitalize())
    return text.lower() not in ("no", "ok") and len(text) <= (
        _LONGEST_CODE if is_cased_as_word else _LONGEST_MIXED_CODE
    )
