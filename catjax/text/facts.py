"""Finds names and numbers that a summary has and its article lacks, by comparing words alone."""

import functools
import re
import unicodedata
from collections.abc import Iterator

from catjax.text.marks import MARK
from catjax.text.sentences import split_sentences

#: Matches a number, an abbreviation with full stops, or a word.
TERM = re.compile(rf"\d+(?:[.,:]\d+)*|(?:[^\W\d_]\.){{2,}}|[^\W\d_]+(?:{MARK}+[^\W\d_]*)*")
_THOUSANDS = re.compile(r",(?=\d{3}(?!\d))")
_ACCENTS = re.compile("[\u0300-\u036f]")
_UNITS = "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
_UNITS += "sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {word: str(n) for n, word in enumerate(_UNITS.split(), 2)}
_NUMBERS |= {word: str(10 * n) for n, word in enumerate(_TENS.split(), 2)}
# Any word has a capital at the start of a sentence. There, these words and words with these endings
# are not taken for names.
_OPENERS = re.compile(
    "about|after|all|also|although|among|an|and|another|any|as|at|before|both|but|by|despite|each|"
    "earlier|even|every|few|for|former|from|he|her|here|his|how|however|if|in|it|last|later|many|"
    "meanwhile|more|most|much|my|new|no|none|nor|not|now|of|on|once|one|or|other|our|over|people|"
    "police|several|she|since|so|some|still|such|that|the|their|then|there|these|they|this|those|"
    "though|to|under|until|up|we|what|when|where|while|who|why|with|yet|you|your|"
    "half|multiple|quarter|double|twice|first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth|"
    "hundred|thousand|million|dozen|almost|around|only|just|less|fewer|least|enough|either|neither|"
    "everyone|someone|anyone|nobody|everybody|never|often|soon|today|tonight|tomorrow|"
    "yesterday|next|instead|because|whether|which|without|within|between|against|along|amid|behind|"
    "below|above|inside|outside|near|like|unlike|through|throughout|together|therefore|further|"
    "overall|do|did|don|can|could|should|would|must|had|have|are|were|be|let|get|see|watch|"
    "read|click|find|take|make|man|men|woman|women|child|children|baby|boy|girl|mother|father|son|"
    "daughter|wife|husband|family|couple|pair|group|team|club|company|staff|teenager|teen|driver|"
    "victim|suspect|student|teacher|doctor|officer|lawyer|actor|singer|star|player|striker|owner|"
    "manager|leader|spokesman|spokeswoman|court|judge|jury|study|survey|report|research|data|video|"
    "footage|film|work|fire|car|body|death|attack|incident|crash|case|trial|plan|law|money|food|"
    "water|life|high|low|top|big|small|large|huge|old|good|bad|best|worst|local|senior|recent|"
    "similar|total|average|public|social|"
    r"\w+(?:s|ed|ing|ly|ion|ment|ity|ive|ance|ence|ical|ful|able|ship|ism|ology)"
)


def is_opener(word: str) -> bool:
    """Returns whether a word with a capital is likely no name, if it opens a sentence."""
    return bool(_OPENERS.fullmatch(word.lower()))


def unsupported(summary: str, article: str) -> tuple[str, ...]:
    """Returns the names and numbers in `summary` that `article` lacks, as the summary writes them.

    Adjacent ones are joined into a phrase. A name is recognized by its capital, so none is found in
    a lower-cased summary.
    """
    terms = [term for sentence in split_sentences(summary) for term in _names_and_numbers(sentence)]
    if not terms:
        return ()
    known = _article_terms(article)
    found: list[list[str]] = []
    last = None
    for term in terms:
        if normalized(term[0]) in known:
            continue
        if last and last.string is term.string and term.string[last.end() : term.start()] == " ":
            found[-1].append(term[0])
        else:
            found.append([term[0]])
        last = term
    return tuple(dict.fromkeys(map(" ".join, found)))


@functools.lru_cache(1)  # An article's summaries come one after the other.
def _article_terms(article: str) -> set[str]:
    """Returns the normalized form of every word and number in an article."""
    words = " ".join(set(unicodedata.normalize("NFC", article).split()))
    known = set(map(normalized, TERM.findall(words)))
    return known | {"1"} if "one" in known else known


def _names_and_numbers(sentence: str) -> Iterator[re.Match[str]]:
    """Yields a match for each name and number in a sentence."""
    sentence = unicodedata.normalize("NFC", sentence)
    for term in TERM.finditer(sentence):
        word, before = term[0], sentence[max(0, term.start() - 3) : term.start()].rstrip(" ")
        opens = not before or before[-1] in "\"'“‘`:(•-"
        is_name = word[0].isupper() and len(word) > 1 and word != "UNK"
        if opens and is_opener(word):
            is_name = False
        if is_name or word[0].isdigit() or word.lower() in _NUMBERS:
            yield term


@functools.lru_cache(1 << 16)
def normalized(term: str) -> str:
    """Normalizes a word or a number for comparison.

    The result is the same for "1,200" and "1200", "three" and "3", "U.S." and "US", and a name and
    its plural.
    """
    if term[0].isdigit():
        return _THOUSANDS.sub("", term)
    word = _ACCENTS.sub("", unicodedata.normalize("NFD", term.casefold().replace(".", "")))
    return _NUMBERS.get(word) or (word.removesuffix("s") if len(word) > 3 else word)
