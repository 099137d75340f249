"""Normalises and varies names, so that different spellings of one name can be matched."""

import re
import unicodedata
from urllib.parse import quote

_ACCENTS = re.compile("[\u0300-\u036f]")
# Letters that Unicode does not take apart into a base and an accent.
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "\u0131": "i"})
_ACCENTED = {
    **{"a": "áàâäãåāăą", "e": "éèêëēěęė", "i": "íìîïī\u0131", "o": "óòôöõøőō", "u": "úùûüūůű", "y": "ý"},
    **{"c": "çčć", "d": "đ", "g": "ğ", "l": "ł", "n": "ñń", "r": "ř", "s": "šśşș", "t": "ț", "z": "žźż"},
}
_VOWELS = "aeiou"
_LONGEST_GUESSED = 30
# One typo in a shorter name is as likely to be another word.
SHORTEST = 5
_SHORT = {"st": "saint", "ste": "sainte", "mt": "mount", "ft": "fort"}
_ABBREVIATION = re.compile(rf"\b({'|'.join(_SHORT)})(?:\.|(?=[ -]))([ -]?)(?=.*\w)", re.IGNORECASE)
_SPELT_OUT = re.compile(rf"\b({'|'.join(_SHORT.values())})(?=[ -]\w)", re.IGNORECASE)
_GAPS = (("_", " "), ("-", " "), (" ", "-"))
# `+` and `#` tell C++ from C, and a mark between digits tells 1.25 from 12.5.
_PUNCTUATION = re.compile(r"(?:[^\w+#\u0900-\u0dff\u3099\u309a]|_)(?:(?<!\d.)|(?!\d))")
_QUALIFIED = re.compile(r"(.+?)\s*(?:\((.+)\)|,\s+(.+))")


def without_accents(text: str) -> str:
    return text if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).translate(_PLAIN)


def _spelt_out(text: str) -> str:
    return _ABBREVIATION.sub(lambda found: _SHORT[found[1].casefold()].title() + (found[2] or " "), text)


def _abbreviated(text: str, dot: str) -> str:
    short = {long: short for short, long in _SHORT.items()}
    return _SPELT_OUT.sub(lambda found: short.get(fold(found[1]), found[1]).title() + dot, text)


def _with_sharp_s(text: str) -> set[str]:
    """Return the text with ß for each "ss" in turn, and for all."""
    text = text.lower().replace("ß", "ss")
    return {text, text.replace("ss", "ß"), *(f"{text[: s.start()]}ß{text[s.end() :]}" for s in re.finditer("ss", text))}


def fold(text: str) -> str:
    """Return the name without case, accents, spaces and punctuation.

    >>> fold("St. Étienne") == fold("saint-etienne"), fold("Sea Lion"), fold("C++ 1.2")
    (True, 'sealion', 'c++1.2')
    """
    text = without_accents(text.casefold())
    return text if text.isalnum() else _PUNCTUATION.sub("", _spelt_out(text)).casefold()


def fold_key(text: str) -> str:
    """Return a key without case, accents or extra spaces. Punctuation stays, since a.b@ and ab@ are two people."""
    return " ".join(without_accents(text.casefold()).split()).removeprefix("mailto:")


def split_qualifier(text: str) -> tuple[str, list[str]]:
    """Return the name proper, and what follows it after a comma or in brackets.

    >>> split_qualifier("Portland, Maine, USA"), split_qualifier("Mercury (planet)")
    (('Portland', ['Maine', 'USA']), ('Mercury', ['planet']))
    """
    found = _QUALIFIED.fullmatch(text)
    return (found[1], [part.strip() for part in (found[2] or found[3]).split(",")]) if found else (text, [])


def initials(name: str) -> str:
    """Return the folded first letters of the words with a capital, if there are several.

    >>> initials("Isle of Man"), initials("Maine")
    ('im', '')
    """
    letters = [word[0] for word in re.split("[ -]+", name) if word[:1].isupper()]
    return fold("".join(letters)) if letters[1:] else ""


def likely_spellings(name: str) -> list[str]:
    """Return the ways in which a graph may have written the name, for a server that matches only exact text.

    >>> {"St. Louis", "St-Louis", "Saint-Louis"} <= {*likely_spellings("saint louis")}
    True
    """
    name = " ".join(name.split())
    plain = unicodedata.normalize("NFC", without_accents(name))
    long = _spelt_out(name)
    words = {name, long, _abbreviated(long, "."), _abbreviated(long, "")}
    bases = {text.replace(old, new) for text in words for old, new in _GAPS} | words | {plain}
    if "ss" in name.casefold() and len(name) <= _LONGEST_GUESSED:
        bases |= _with_sharp_s(name)
    cases = (str, str.lower, str.title, str.capitalize, _headline)
    return sorted({case(base) for base in bases for case in cases} | {name.upper()})


def guessed_spellings(name: str) -> set[str]:
    """Return the name with one letter accented, a gap added, or one of the commoner typos undone.

    >>> {"Zürich", "Zu-rich", "Zurrich", "Zuirch", "Zorich"} <= guessed_spellings("ZURICH")
    True
    """
    name, found = " ".join(name.split()), set()
    for text in {name, _headline(name)} if len(name) <= _LONGEST_GUESSED else ():
        for at, letter in enumerate(text):
            before, after = text[:at], text[at + 1 :]
            case = str.upper if letter.isupper() else str.lower
            fills = [*map(case, _ACCENTED.get(letter.lower(), "")), *("İ" if letter == "I" else "")]
            if before[-1:].isalpha() and letter.isalpha():
                fills += [" " + letter, "-" + letter, *("'" + each for each in (letter, letter.upper()) if at == 1)]
            if at and letter.isalpha() and len(text) >= SHORTEST:
                fills += ["", letter * 2, *(_VOWELS if letter in _VOWELS else "")]
                found.add(before + after[:1] + letter + after[1:])
            found.update(before + fill + after for fill in fills)
    return found


def _headline(name: str) -> str:
    """Return the name in title case, with short inner words in lower case, as in Rio de Janeiro."""
    parts = re.split("([ -])", name.title())
    return "".join(part.lower() if 0 < n < len(parts) - 1 and len(part) <= 3 else part for n, part in enumerate(parts))


def iri_spellings(cell: str) -> list[str]:
    """Return the ways in which IRIs commonly hold this text."""
    joined = {text.replace(" ", gap) for text in likely_spellings(cell) for gap in ("_", "+", "-", "", " ")}
    kept = {re.sub(r'[\x00-\x20<>"{}|^`\\%#?/]', lambda found: quote(found[0], safe=""), text) for text in joined}
    return sorted(kept | {quote(text, safe="+") for text in joined})
