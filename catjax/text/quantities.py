"""Finds quantities in English text, and compares their value, sign, scale, currency and unit.

text2num reads numbers that are written in words, Pint converts units, and Unicode names the
currencies.
"""

import functools
import math
import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

import regex
from text_to_num import alpha2digit, text2num

from catjax.text.words import FUNCTION_WORDS, NUMBERS, ORDINALS

_CODES = {"usd": "$", "gbp": "£", "eur": "€", "jpy": "¥"}
_SCALES = "hundred|thousand|million|billion|trillion"
_SHORT_SCALES = {
    "k": 1e3,
    "m": 1e6,
    "mn": 1e6,
    "bn": 1e9,
    "tn": 1e12,
    "trillion": 1e12,
    "dozen": 12.0,
}
# Tokenized text has "1, 200".
_DIGITS = r"\d{1,3}(?:, ?\d{3}){1,6}(?:\.\d{1,9})?(?!\d)|\d{1,20}(?:\.\d{1,9})?"
_ONES = "one|" + "|".join(word for word, digits in NUMBERS.items() if len(digits) == 1)
_SMALL = rf"(?:[a-z]{{3,5}}ty[- ](?:{_ONES})|one|{'|'.join([*NUMBERS, *ORDINALS])})\b"
_WORDS = rf"(?:(?:{_SMALL}|a) (?:thousand|hundred)(?: and)? ){{0,2}}{_SMALL}"
_QUANTITY = regex.compile(
    rf"(?P<minus>(?<![^\s(])[-−](?=[\d\p{{Sc}}])|\bminus )?"
    rf"(?:(?P<currency>\p{{Sc}}|\b(?:{'|'.join(_CODES)})) ?)?"
    rf"(?:(?<!\d)(?P<digits>{_DIGITS})|\b(?P<words>{_WORDS}|(?:half )?a(?= (?:{_SCALES}|dozen)\b)))"
    rf"(?:[- ]?(?P<scale>{_SCALES}|dozen|[bmt]n)\b){{0,2}}"
    r"(?=(?P<gap>[- ]{0,3}(?:°|degrees?\b ?)?)(?P<unit>%|\p{Sc}(?! ?\d)|per ?cent\b|\p{L}+))?",
    regex.IGNORECASE,
)
# This matches backwards from the start of a quantity.
_BOUND = regex.compile(
    r"(?ri)\b(?:(?P<above>more than|over|at least|upwards of|in excess of)"
    r"|(?P<below>less than|fewer than|under|nearly|almost|up to)"
    r"|about|around|roughly|some|approximately|estimated) "
)
_SPACED_DECIMALS = regex.compile(r"\. \d.{0,20}")  # Tokenized text has "7. 8 per cent".
_ODD_SPACES = regex.compile(r"[^\S\n]{2,}|[^\S\n ]")
_CHARACTER = regex.compile(r"(?s)[^\S\n]+|.")
_RANGE = regex.compile(r" ?[-–] ?| (?:to|and|or) ")
_PINT_NAMES = {"%": "percent", "per cent": "percent", "c": "degC", "f": "degF"}
_PINT_NAMES |= dict.fromkeys(("decade", "decades"), "ten_years")
_NO_UNITS = "st", "am", "pm", "degree", "degrees"
_ROUNDING = 0.03  # A figure that is not marked as approximate may be rounded by this share.
_APPROXIMATION = 0.25


class Amount(NamedTuple):
    """One reading of a quantity."""

    value: float
    #: A currency's name, or else the word after the number, which may be a unit.
    unit: str
    is_money: bool
    #: The place value of its last significant digit, such as 100 for "4,500".
    step: float


class Quantity(NamedTuple):
    """A number with its sign, scale, currency and unit. `start` and `end` are its offsets."""

    start: int
    end: int
    #: The offsets that take in words such as "more than", and the word that may be its unit.
    outer_start: int
    outer_end: int
    #: Its possible readings: "5m" is 5 metres or 5 million, and "5 pounds" is money or a weight.
    amounts: tuple[Amount, ...]
    #: "above", "below" or "about" after words such as "more than", and otherwise "".
    bound: str
    #: Whether it is an integer without a scale, which is never a rounded form of another.
    is_exact: bool

    @property
    def is_measure(self) -> bool:
        """Whether it has a currency or a unit, and does not just count things."""
        return any(each.is_money or (each.unit and _parsed(each.unit)) for each in self.amounts)

    def follows_from(self, other: "Quantity") -> bool:
        """Returns whether the `other` quantity can be written as this one, perhaps rounded."""
        return any(self._is_near(a, b) for a in self.amounts for b in other.amounts)

    def follows_from_any(self, others: Iterable["Quantity"]) -> bool:
        """Returns whether it follows from one of the `others`."""
        # Equal amounts come first, since they need no table of units.
        others = sorted(others, key=lambda other: other.amounts[0] != self.amounts[0])
        return any(map(self.follows_from, others))

    def _is_near(self, ours: Amount, theirs: Amount) -> bool:
        if (value := _in_unit_of(ours, theirs)) is None:
            return False
        excess, size = value - ours.value, abs(ours.value)
        if math.isclose(value, ours.value):
            return True
        if not self.bound:
            may_round = not self.is_exact or value != theirs.value
            return may_round and abs(excess) <= min(ours.step / 2, _ROUNDING * size)
        slack = min(ours.step, _APPROXIMATION * size)
        low, high = {"above": (0, slack), "below": (-slack, 0)}.get(self.bound, (-slack, slack))
        return low < excess < high


def find_quantities(text: str) -> list[Quantity]:
    """Returns a text's quantities, in order. Any run of spaces within a line counts as one."""
    found = _find(plain := _ODD_SPACES.sub(" ", text))
    if len(plain) == len(text) or not found:
        return found
    offsets = [*(each.start() for each in _CHARACTER.finditer(text)), len(text)]
    return [Quantity._make([*(offsets[x] for x in each[:4]), *each[4:]]) for each in found]


def _find(text: str) -> list[Quantity]:
    found: list[Quantity] = []
    for match in _QUANTITY.finditer(text):
        amounts = _amounts(match, match)
        if ", " in (match["digits"] or ""):  # It may be two numbers, as in "May 5, 300 came".
            amounts += [Amount(float(n), "", False, 1) for n in regex.findall(r"\d+", match[0])]
        if decimals := _SPACED_DECIMALS.match(text, match.end()):
            joined = _QUANTITY.match(match[0] + decimals[0].replace(" ", "", 1))
            amounts += _amounts(joined, joined) if joined else []
        # In "3 to 4 million euros", the scale and the unit also belong to the first number.
        if (link := _RANGE.match(text, match.end())) and (
            last := _QUANTITY.match(text, link.end())
        ):
            amounts += _amounts(match, last)
        if found and _RANGE.fullmatch(text, found[-1].end, match.start()):
            shared = [each.unit for each in found[-1].amounts[:1] if each.is_money]
            amounts += [a._replace(unit=unit, is_money=True) for unit in shared for a in amounts]
        before = _BOUND.match(text, 0, match.start())
        bound = (before.lastgroup or "about") if before else ""
        is_exact = not match["scale"] and amounts[0].step >= 1 and amounts[0].value < 10_000
        is_attached = match["gap"] == "" and _unit(match)  # As in "5m" and "5%".
        end = match.end("unit") if is_attached else match.end()
        has_unit = _unit(match) and (not match["currency"] or _unit(match) in _SHORT_SCALES)
        outer = before.start() if before else match.start(), match.end("unit") if has_unit else end
        found.append(Quantity(match.start(), end, *outer, tuple(amounts), bound, is_exact))
    return found


def _amounts(number: regex.Match[str], rest: regex.Match[str]) -> list[Amount]:
    """Returns the readings of one match's number with another's scale and unit, or its own."""
    if digits := number["digits"]:
        digits = digits.replace(",", "").replace(" ", "")
        whole, _, decimals = digits.partition(".")
        places = -len(decimals) or len(whole) - len(whole.rstrip("0") or "0")
        value, step = float(digits), 10.0**places
    else:
        words = number["words"].casefold()
        parsed = alpha2digit(regex.sub(r"\ba\b", "one", words), "en", 0)
        value = 0.5 if words == "half a" else int(regex.findall(r"\d+", f"{parsed} 0")[0])
        step = 1 if value % 10 else 10
    words, unit = [each.casefold() for each in rest.captures("scale")], _unit(rest)
    scale = math.prod(_SHORT_SCALES.get(word) or text2num(word, "en") for word in words)
    value, step = value * scale * (-1 if number["minus"] else 1), step * scale
    sign = (number["currency"] or rest["currency"] or "").lower()
    currency = _currencies().get(sign or unit.removesuffix("s"), sign or "")
    found = []
    if unit in _SHORT_SCALES:
        short = _SHORT_SCALES[unit]
        following = _QUANTITY.match(f"1{rest.string[rest.end('unit') :][:30]}")
        after = _unit(following) if following else ""
        own = currency or _currencies().get(after.removesuffix("s"), "")
        found.append(Amount(value * short, own or after, bool(own), step * short))
    elif currency:
        found.append(Amount(value, currency, True, step))
    if not sign and (not currency or unit.startswith("pound")):
        found.append(Amount(value, unit, False, step))
    return found


def _unit(match: regex.Match[str]) -> str:
    word = (match["unit"] or "").lower()
    return "" if word in FUNCTION_WORDS or word in _NO_UNITS else word


def _in_unit_of(ours: Amount, theirs: Amount) -> float | None:
    """Returns their value in our unit, or None if the units cannot be converted."""
    if ours.unit == theirs.unit and ours.is_money == theirs.is_money:
        return theirs.value
    if ours.is_money:
        return None if theirs.unit else theirs.value
    if not ours.unit or not theirs.unit:
        return theirs.value
    if theirs.is_money:
        return None if _parsed(ours.unit) else theirs.value
    if not (target := _parsed(ours.unit)) or not (source := _parsed(theirs.unit)):
        return theirs.value
    if source.dimensionality != target.dimensionality:
        return None
    if not source.dimensionality:  # To Pint, percentages, counts and decibels are all ratios.
        return theirs.value if source == target else None
    return _units().convert(theirs.value, source, target)


@functools.lru_cache(1 << 14)
def _parsed(word: str) -> Any:
    """Returns the unit that a word names, or None."""
    found = _units().parse_unit_name(_PINT_NAMES.get(word, word))
    # With a rare prefix, many words are units: "dad" is ten days.
    names = [prefix + name for prefix, name, _ in found if prefix in ("", "kilo", "centi", "milli")]
    return _units().Unit(names[0]) if names else None


@functools.cache
def _units() -> Any:
    import pint  # It takes 0.3 s to load, and most quantities are simply equal.

    registry: Any = pint.UnitRegistry()
    registry.define("ten_years = 10 * year")  # To Pint, a decade is a ratio of frequencies.
    return registry


@functools.cache
def _currencies() -> dict[str, str]:
    """Returns the name of a currency, such as "pound", by its sign and by that name."""
    signs = [*"$¢£¥", *map(chr, range(0x20A8, 0x20BF))]
    names = {sign: unicodedata.name(sign).lower().split()[-2] for sign in signs}
    names = {sign: name for sign, name in names.items() if name != "won"}  # "Two won."
    others = {code: names[sign] for code, sign in _CODES.items()} | {"sterling": "pound"}
    return names | {name: name for name in names.values()} | others
