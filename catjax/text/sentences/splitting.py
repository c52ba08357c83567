"""Rule-based sentence splitting for raw news text and for lower-cased, tokenized text.

Each decision reads a few dozen characters around one punctuation mark, so the time is linear.
"""

import functools
import itertools
import re
import statistics
from collections.abc import Iterator

from catjax.text.language import count_english_words
from catjax.text.sentences import abbreviations

_LINE = re.compile(r"[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
_CLOSERS = "\"'”’“‘»«›‹)\\]*_"
# French, and tokenized text that keeps its case, put a space before these.
_SPACED_CLOSER = r"(?:[»›”)]|''|-RRB-|-rrb-)(?!\w)"
_FOOTNOTES = r"(?:\[(?:[\d,– -]{1,12}|[a-z]|note \d+|[a-z]+ needed)\]|[¹²³⁰⁴-⁹†])*"
# The marks that can end a sentence, with the quotation marks and footnotes that belong to it.
_END = re.compile(
    rf"(?P<marks>[.!?…।؟۔]+(?:\s\.(?!\w))*)[{_CLOSERS}]*(?:\s{_SPACED_CLOSER})*{_FOOTNOTES}"
    r"|(?P<wide>[。！？]+)[”’）]*"
)
# In tokenized text a sentence's final punctuation and closing quotes are separate tokens.
_TOKENIZED_END = re.compile(
    r"""(?<=\s)(?:[.!?](?:\s+(?:''|'|"|\)|-rrb-))*|[.!?]+["'”’)\]]*)(?!\S)"""
)
_TOKENIZED_STOP = re.compile(r"\s\.(?!\S)")
_CONTEXT = 48  # The number of characters examined on each side of a mark.
_GAP = re.compile(r"[\W_]*")
# Matches the last word of a text, such as "U.S", in the reversed text.
_REVERSED_WORD = re.compile(r"(?:[^\W\d_]+(?:\.[^\W\d_]+)*(?![^\W\d]|['’]\w))?")
_LIST_NUMBER = re.compile(r"\W*(?:\d{1,2}|[IVX]{1,4})")
_LOWER_CASE_NAME = re.compile(r"[a-z]{1,3}[A-Z]|(?:al|el|de|van|von|bin)[- ][A-Z]")
# As in "left.Then he", and not in a number, an address or a file's name.
_MISSING_SPACE = re.compile(r"(?<=[a-z\d]{2}|\w )\.(?!Com|Net|Org)(?:[A-Z][a-z]{1,20}|A|I)[ ,'’]")
_BEFORE_LOWER_CASE = re.compile(r"\.(?<=[a-z]{3}\.)\s+[a-z]")
_BEFORE_CAPITAL = re.compile(r"\.\s+\W?[A-Z]")
# An attribution that continues the sentence after a quoted question or exclamation.
_SPEAKER = re.compile(r"(?:[A-Z][\w.'’-]* ){1,3}(?:asked|asks|shouted|yelled|(?:said|says)[.,])")
# A day, a day and month, or another small number, as in "3", "24.12" or the end of "3./4".
_SMALL_NUMBER = re.compile(r"(?:^|(?<!\S)(\S*)\s|[(\"„]|\.[/–-])(?:\d{1,3}|\d\d?\.\d\d?)$")
_DATE_PART = re.compile(r"\d\d?\.|\d{4}")
_LETTERS = re.compile(r"[^\W\d_]*")
# Captures a word, and any mark before it that makes it the first of a sentence.
_WORD_IN_PLACE = re.compile(r"(?:(^|\n|(?<!\d)[.!?:])\W{0,4})?([^\W\d_]+)")
# The minimum shares of function words in English text, and of capitalized words in German text.
_ENGLISH_SHARE, _NOUN_SHARE = 0.04, 0.2

# Hard-wrapped lines are taken to be 25 to 160 characters wide, and within a factor of 1.35 of the
# text's usual width.
_MIN_WIDTH, _MAX_WIDTH, _TOLERANCE = 25, 160, 1.35
_MAX_HEADING, _MAX_VERSE = 70, 40
_FILLED_LINE = re.compile(r"\S.*")
_FINISHED = re.compile(rf"[.!?…:।؟۔。！？][{_CLOSERS} ]*{_FOOTNOTES}$")
_UNFINISHED = re.compile(r"(?:,|\b(?:the|an?|of|and|to|by|with|from|at|in|for|that))$")
_ALWAYS_CAPITAL = re.compile(r"(?:I|Mr|Mrs|Ms)\b")
_BULLET = re.compile(r"[•◦▪●‣·>|]|(?:\*|#+)\s")
# A wrapped sentence can also have one of these at the start of a line.
_DASH_OR_NUMBER = re.compile(r"(?:[-–—]+|\(?(?:\d{1,2}|[a-z])[.)])\s")


def split_sentences(text: str) -> list[str]:
    """Returns the sentences of `text`, with single spaces between words. A line break ends one."""
    return [" ".join(text[start:end].split()) for start, end in sentence_spans(text)]


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Returns each sentence's start and end offsets. Only whitespace lies outside these spans.

    A line break ends a sentence. For an article that may be hard-wrapped, pass `unwrap(article)`:
    the offsets are then valid for the article too.
    """
    style, spans = _Orthography(text), []
    for match in _LINE.finditer(text):
        line = match[0]
        if not style.has_case and _TOKENIZED_STOP.search(line):
            ends = [end.end() for end in _TOKENIZED_END.finditer(line)]
        else:
            ends = list(_ends(line, style))
        for start, end in itertools.pairwise([0, *ends, len(line)]):
            if rest := line[start:end].lstrip():
                first = match.start() + end - len(rest)
                spans.append((first, first + len(rest.rstrip())))
    return spans


class _Orthography:
    """A text's conventions, which help to interpret its periods. Each is computed on first use."""

    def __init__(self, text: str) -> None:
        self._text, self.has_case = text, text != text.lower()

    @functools.cached_property
    def capitalizes(self) -> bool:
        """Whether sentences start with capitals. T5 capitalizes only names."""
        text = self._text
        lower, upper = (len(each.findall(text)) for each in (_BEFORE_LOWER_CASE, _BEFORE_CAPITAL))
        starts_lower = text[:1].islower() and not _LOWER_CASE_NAME.match(text)
        # One lower-case word after a period may be a typo, but one at the start of the text is not.
        return self.has_case and lower + 2 * starts_lower <= upper + 1

    @functools.cached_property
    def is_english(self) -> bool:
        return count_english_words(self._text) >= _ENGLISH_SHARE * len(self._text.split())

    @functools.cached_property
    def capitalizes_nouns(self) -> bool:
        """Whether so many words inside sentences have a capital that they cannot all be names."""
        inner = [word[0].isupper() for word, is_first in self._words if not is_first]
        return sum(inner) >= _NOUN_SHARE * len(inner)

    @functools.cached_property
    def sentence_starters(self) -> set[str]:
        """The words, in lower case, whose capital more likely marks a sentence than a noun."""
        return {word.lower() for word, is_first in self._words if is_first or word.islower()}

    @functools.cached_property
    def _words(self) -> list[tuple[str, bool]]:
        return [(m[2], m[1] is not None) for m in _WORD_IN_PLACE.finditer(self._text)]


def _ends(line: str, style: _Orthography) -> Iterator[int]:
    """Yields the offsets at which sentences end inside an untokenized line."""
    start = 0
    for end in _END.finditer(line):
        if end.end() == len(line):
            return
        before = line[max(start, end.start() - _CONTEXT) : end.start()]
        if end["wide"] or _is_end(before, end, style):
            yield (start := end.end())


def _is_end(before: str, end: re.Match[str], style: _Orthography) -> bool:
    """Returns whether the punctuation matched by `end` ends the sentence that has `before` it."""
    marks, closed = end["marks"], end.end() > end.end("marks")
    rest = " ".join(end.string[end.end() : end.end() + 2 * _CONTEXT].split())
    gap = _matched(_GAP, rest)
    after = rest[len(gap) :]
    if not end.string[end.end()].isspace():
        in_address = "/" in before.rpartition(" ")[2]
        if in_address or not _MISSING_SPACE.match(end.string, end.start()):
            return False
    if not after or not before.strip() or before[-1] in "([" or gap.startswith((",", ";")):
        return False
    if marks == "." and before[-1].isspace():
        return True

    if after[0].islower() and not _LOWER_CASE_NAME.match(after):
        is_ellipsis = marks[0] in ".…" and marks != "."
        if style.capitalizes or is_ellipsis or (closed and marks != "."):
            return False
    if marks != ".":
        return not (closed and _SPEAKER.match(after))
    if closed and after[0].isupper() and end[0][1] in "\"'”’»":
        return True
    if _LIST_NUMBER.fullmatch(before) or (not closed and _is_ordinal(before, after, style)):
        return False
    word = _matched(_REVERSED_WORD, before[::-1])[::-1]
    before = before.removesuffix(word)
    if before[-1:].isdigit() and "." not in word:  # A unit or an ordinal, as in "£5m" or "21st".
        return True
    if "(" in gap and not abbreviations.opens_sentence(after):  # As in "9 p.m. (Oslo's time)".
        after = ""
    return not abbreviations.continues(before, word, after, style.has_case)


def _is_ordinal(before: str, after: str, style: _Orthography) -> bool:
    """Returns whether the period after `before` marks an ordinal number, as in "am 3. Mai".

    English has no such ordinals. In other languages a number or a lower-case word follows one,
    unless nouns are capitalized. Then, as in Punkt (Kiss and Strunk, 2006), the next word's case in
    the rest of the text shows whether it starts a sentence.
    """
    number = before[-1].isdigit() and _SMALL_NUMBER.search(before)
    if not number or style.is_english or abbreviations.opens_sentence(after):
        return False
    if not after[0].isupper():
        return after[0].islower() or bool(_DATE_PART.match(after))
    previous, following = number[1] or "", _matched(_LETTERS, after)
    is_label = previous.istitle() and previous.isalpha() and before[: number.start()].strip()
    is_short = len(following) < 3 and following.istitle()  # Too short for a noun.
    if is_label or is_short or not style.capitalizes_nouns:
        return False
    return following.lower() not in style.sentence_starters


def _matched(pattern: re.Pattern[str], text: str) -> str:
    match = pattern.match(text)
    return match[0] if match else ""


def unwrap(article: str) -> str:
    """Replaces the line breaks inside sentences and wrapped paragraphs with spaces.

    All offsets stay the same.
    """
    return _join_broken_sentences(_join_wrapped_lines(article))


def _join_broken_sentences(article: str) -> str:
    """Joins the lines of each sentence that is broken, whatever their width.

    The first line must not start in lower case and the last must end a sentence, which leaves the
    items of a list apart.
    """
    lines = list(_FILLED_LINE.finditer(article))
    groups = [lines[:1]]
    for line, following in itertools.pairwise(lines):
        is_paragraph = article.count("\n", line.end(), following.start()) > 1
        if not _is_stray_break(line[0].rstrip(), following[0].rstrip(), is_paragraph):
            groups.append([])
        groups[-1].append(following)
    parts, done, style = [], 0, _Orthography(article)
    for first, *_, last in (group for group in groups if len(group) > 1):
        if style.capitalizes and not first[0][0].islower() and _END.search(last[0]):
            joined = article[first.start() : last.start()].replace("\r", " ").replace("\n", " ")
            parts += [article[done : first.start()], joined]
            done = last.start()
    return "".join([*parts, article[done:]])


def _is_stray_break(line: str, following: str, is_paragraph: bool) -> bool:
    """Returns whether a sentence continues after a line break, or with `is_paragraph` after two."""
    is_lower = following[0].islower() and not _LOWER_CASE_NAME.match(following)
    if is_lower and line.endswith(".") and not _is_list_item(following):
        word = _matched(_REVERSED_WORD, line[-_CONTEXT:-1][::-1])[::-1]
        return abbreviations.continues("", word, following, has_case=True)
    if not _is_continued(line, following):
        return False
    is_heading = len(line) <= _MAX_HEADING and not _END.search(line)
    if not is_lower:
        # In news, a comma between a paragraph and a capital is nearly always a mistyped period.
        is_typo = line.endswith(",") and not following[0].isdigit()
        return not (is_heading or is_paragraph or is_typo) and bool(_UNFINISHED.search(line[-8:]))
    is_verse = line.endswith(",") and max(len(line), len(following)) <= _MAX_VERSE
    return not (is_heading and (is_verse or is_paragraph))


def _join_wrapped_lines(article: str) -> str:
    """Joins the lines of an article that is hard-wrapped at a regular width.

    The width is estimated from lines that end mid-sentence. Another line is joined to the next if
    the next word would not have fitted on it. Blank lines stay, and so do the breaks around
    headlines and bullets.
    """
    lines = article.split("\n")
    pairs = list(itertools.pairwise(line.rstrip() for line in lines))
    broken = [pair for pair in pairs if _could_wrap(*pair) and _is_continued(*pair)]
    # A list in lower case has such lines too, but no sentence that ends.
    if not broken or not any(_END.search(line) for line in lines):
        return article
    usual = statistics.median_high(len(line) for line, _ in broken)
    if sum(len(line) for line in lines if len(line) > usual * _TOLERANCE) > len(article) / 2:
        return article  # It has a paragraph on each line, and perhaps quotes some verse.
    broken = [pair for pair in broken if usual / _TOLERANCE <= len(pair[0]) <= usual * _TOLERANCE]
    # Wrapping in a proportional font breaks some lines well before the longest one's width.
    width = min(
        max(len(line) for line, _ in broken), min(_width_with_next(*pair) for pair in broken) - 1
    )

    parts, in_list = [], False
    for raw, (line, following) in zip(lines, pairs, strict=False):
        in_list = in_list or _is_list_item(line)
        joined = _could_wrap(line, following) and len(line) <= usual * _TOLERANCE
        joined = joined and _is_wrap(line, following, width, in_list)
        parts.append(raw.replace("\r", " ") + " " if joined else raw + "\n")
        in_list = in_list and joined
    return "".join([*parts, lines[-1]])


def _could_wrap(line: str, following: str) -> bool:
    """Returns whether two lines have lengths that fit a wrapped paragraph."""
    if not line or not following or _BULLET.match(following.lstrip()):
        return False
    needed = _width_with_next(line, following)
    return (
        len(line) <= _MAX_WIDTH and needed >= _MIN_WIDTH and len(following) <= needed * _TOLERANCE
    )


def _is_continued(line: str, following: str) -> bool:
    """Returns whether the sentence at the end of `line` clearly continues on the following line."""
    following = following.lstrip()
    if _FINISHED.search(line[-_CONTEXT:]) or _is_list_item(following):
        return False
    uncapitalized = following[0].isalpha() and not following[0].isupper()
    if uncapitalized and not _LOWER_CASE_NAME.match(following):
        return True
    if line.isupper() and following.isupper():
        return True
    return bool(_UNFINISHED.search(line[-8:])) and not _starts_sentence(following)


def _is_wrap(line: str, following: str, width: int, in_list: bool) -> bool:
    """Returns whether the break after `line` comes from wrapping the text at `width` characters."""
    if _is_continued(line, following):
        return _width_with_next(line, following) * _TOLERANCE > width
    if _width_with_next(line, following) <= width:
        return False
    following, finished = following.lstrip(), _FINISHED.search(line[-_CONTEXT:])
    if _is_list_item(following):
        return not (in_list or finished)
    # A line without a period before "The" or "He" is a headline or a bullet.
    return bool(finished) or not _starts_sentence(following)


def _starts_sentence(line: str) -> bool:
    """Returns whether a line's first word has a capital that it would lack inside a sentence."""
    return abbreviations.opens_sentence(line) and not _ALWAYS_CAPITAL.match(line)


def _is_list_item(line: str) -> bool:
    """Returns whether a line starts like a list item, with a bullet, a dash or a number."""
    line = line.lstrip()
    return bool(_BULLET.match(line) or _DASH_OR_NUMBER.match(line))


def _width_with_next(line: str, following: str) -> int:
    """Returns how long `line` would be if the following line's first word were added to it."""
    return len(line) + 1 + len(following.split(maxsplit=1)[0])
