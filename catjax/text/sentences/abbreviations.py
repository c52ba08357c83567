"""English abbreviations, and whether the period of one also ends its sentence."""

import re


def word_set(text: str) -> frozenset[str]:
    """Returns the set of whitespace-separated words in a text."""
    return frozenset(text.split())


# These never end a sentence.
_CONNECTIVES = word_set("vs v e.g i.e cf viz a.k.a")
# A title never ends a sentence, unless it is in lower case, as in "a sales rep."
TITLES = word_set(
    "mr mrs ms mx messrs mme mlle dr drs prof profs rev fr msgr hon rt pres gov govs sen sens rep "
    "reps amb atty gen gens brig col lt lieut maj capt cpt cmdr cdr adm sgt cpl pfc pvt spc det "
    "insp supt mt ft"
)
# These often occur inside a name, like initials and "U.S."
_IN_NAMES = word_set(
    "st ste jr sr inc corp co cos ltd bros dept univ assn asst assoc intl natl ph.d"
)
# These usually end a phrase, so a capital after one starts a sentence.
_AFTER_PHRASES = word_set(
    "a.m p.m etc al approx esp incl govt ave blvd rd hwy lb lbs oz sq yd yds hr hrs mins yr yrs "
    "tsp tbsp jan feb apr aug sep sept oct nov dec tues thurs fri ariz calif colo conn fla kan "
    "mich minn neb nev okla tenn wis wyo"
)
# These are abbreviations only before a number. Most are ordinary words or names as well.
_BEFORE_NUMBERS = word_set(
    "no nos mar jun jul fig figs vol vols pp ch chap sec art para eq ref tel ext est ca min max "
    "op rte apt ste rs"
)
# A letter after one of these words is a label, not an initial.
_BEFORE_LABELS = word_set(
    "war plan vitamin hepatitis type group class grade category series serie model generation "
    "exhibit appendix annex schedule block wing terminal gate malcolm"
)
#: The words whose period need not end a sentence, in lower case. The same holds for initials.
ALL = _CONNECTIVES | TITLES | _IN_NAMES | _AFTER_PHRASES | {"no"}
#: Common first words of a sentence that are seldom part of a name.
OPENERS = word_set(
    "A About According After All Also Although Among An And Another Any Are As Asked At "
    "Authorities Because Before Both But By Critics Despite Did During Each Earlier Even Every "
    "Everyone Experts Few For From He Her Here His How However I If In Instead Investigators Is "
    "It Its Just Last Later Many Maybe Meanwhile More Most Mr Mrs Ms Much My Nearly Neither No "
    "Nobody None Nor Not Nothing Now Of Officials On Once One Only Or Other Others Our Over "
    "People Perhaps Prosecutors Researchers Several She Since So Some Still Such That The Their "
    "Then There These They This Those Though Three To Today Two Under Unlike Until Was We What "
    "When Where Whether Which While Who Why With Without Yet You Your"
)

_INITIALS = re.compile(r"(?:[^\W\d_]\.)*[^\W\d_]")
# A word, but not an initial or the first half of "All-Star".
_WHOLE_WORD = re.compile(r"[^\W\d_](?![\w.&-])|[^\W\d_]{2,}(?![\w&-])")
_PART_OF_TIME = re.compile(
    r"(?:[A-Z]{1,3}T|UTC|Eastern|Central|Mountain|Pacific|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"
    r"|January|February|March|April|May|June|July|August|September|October|November|December"
    r"|(?:[A-Z]\w+ ){1,2}time)\b"
)
_OPENING_TIME = re.compile(r"\W*(?:At|By|Around|About|Before|After)(?: about| around)? [\d:.]+ ?$")


def opens_sentence(text: str) -> bool:
    """Returns whether `text` starts with a capitalized word that is seldom part of a name."""
    word = _WHOLE_WORD.match(text)
    return word is not None and word[0] in OPENERS


def continues(before: str, word: str, after: str, has_case: bool) -> bool:
    """Returns whether `word` is an abbreviation whose sentence continues after its period.

    `before` is the sentence's text just before the word, and `after` starts with the next word.
    `has_case` says whether the text has any capitals. If not, no abbreviation ends a sentence.
    """
    key = word.lower()
    if key in _CONNECTIVES or (key in TITLES and key != word):
        return True
    if key in _BEFORE_NUMBERS and after[:1].isdigit():
        return True
    if not (key in _AFTER_PHRASES or key in TITLES or key in _IN_NAMES or _INITIALS.fullmatch(key)):
        return False
    if not has_case or not after[:1].isupper():
        return True
    if key in ("a.m", "p.m"):
        return bool(_PART_OF_TIME.match(after) or _OPENING_TIME.match(before))
    if key in _AFTER_PHRASES or _is_label(before, word):
        return after[1:2] == "."  # More initials follow, as in "I. M. Pei".
    return not opens_sentence(after)


def _is_label(before: str, word: str) -> bool:
    """Returns whether `word` is one letter but not an initial, as in "vitamin C" or "I"."""
    if len(word) > 1 or not (earlier := before.split()):
        return False
    return word == "I" or earlier[-1].lower() in _BEFORE_LABELS
