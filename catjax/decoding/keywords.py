"""Keywords as sequences of tokens, laid out in the fixed-size table that the reward reads."""

import dataclasses
import itertools
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from catjax.decoding.search.reward import KeywordTable
from catjax.decoding.search.tokens import is_letter
from catjax.errors import CatjaxError
from catjax.text.mentions import mentions
from catjax.text.tfidf import KeywordPicker
from catjax.text.tokenizers.interface import Tokenizer
from catjax.text.tokenizers.words import split_words

MIN_SLOTS, MAX_SLOTS = 128, 2048
_ACRONYM = 6  # The longest keyword that is also tried in capitals.
_MENTIONS = 50  # Of a keyword in its article, searched for other spellings.


@dataclasses.dataclass(frozen=True)
class Keyword:
    text: str
    #: Token sequences, without case markers, any of which counts as using the keyword.
    spellings: tuple[tuple[int, ...], ...]
    #: Whether the word must end there, so that "art" is not found in "artist".
    whole: bool

    def is_in(self, text: str, credited: bool = False) -> bool:
        """Whether the finished text holds the keyword, in any case and with any spacing.

        If the search `credited` it, it may be part of a word. The credit alone proves nothing,
        since the same tokens can stand for other characters.
        """
        own, plain = _plain(self.text), _plain(text)
        if credited and "".join(own.split()) in "".join(plain.split()):
            return True
        return any(mentions(self.text, text)) or any(mentions(own, plain))


def _plain(text: str) -> str:
    """Without the differences that some tokenizer ignores: case, ligatures, kinds of quote."""
    return " ".join(split_words(unicodedata.normalize("NFKC", text).casefold()))


def automatic(
    text: str, ids: Sequence[int], tokenizer: Tokenizer, picker: KeywordPicker, count: int
) -> list[Keyword]:
    """The paper's single pieces, rewarded wherever they stand, or words if pieces have a case.

    They come from `text`, whose tokens are `ids`.
    """
    if not tokenizer.keeps_case:
        pieces = tokenizer.pieces  # A slot may hold anything.
        best = picker.pick([i for i in ids if pieces[i][1:].isalnum()], count)
        return [Keyword(pieces[i].strip(), ((i,),), whole=False) for i in best]
    return [
        Keyword(word, _spellings([word], [word.lower(), word.capitalize()], tokenizer), whole=True)
        for word in picker.pick_words(text, tokenizer, count)
    ]


def from_phrases(phrases: Iterable[str], article: str, tokenizer: Tokenizer) -> list[Keyword]:
    """Users' words and phrases, each once, whatever its case."""
    keywords: dict[str, Keyword] = {}
    slots = 0
    for phrase in filter(None, (" ".join(phrase.split()) for phrase in phrases)):
        if phrase.casefold() in keywords:
            continue
        _check_size(slots + len(tokenizer.encode(phrase.lower())))
        spellings = _phrase_spellings(phrase, article, tokenizer)
        _check_size(slots := slots + sum(map(len, spellings)))
        keywords[phrase.casefold()] = Keyword(phrase, spellings, whole=is_letter(phrase[-1]))
    return list(keywords.values())


def _check_size(slots: int) -> None:
    if slots > MAX_SLOTS:
        raise CatjaxError(f"an article's keywords may hold at most {MAX_SLOTS} tokens in all")


def _spellings(
    forms: Sequence[str], other_cases: Sequence[str], tokenizer: Tokenizer
) -> tuple[tuple[int, ...], ...]:
    """Only `forms` may hold an unknown token: a summary has no other text to fill it from."""
    found = [ids for form in forms for ids in tokenizer.spellings(form)]
    others = (ids for form in other_cases for ids in tokenizer.spellings(form))
    found += [ids for ids in others if tokenizer.unknown_id not in ids]
    return tuple(dict.fromkeys(filter(None, found)))


def _phrase_spellings(
    phrase: str, article: str, tokenizer: Tokenizer
) -> tuple[tuple[int, ...], ...]:
    """As typed, in the usual cases, and as the article has it: "McDonald" splits at its "D"."""
    forms, cases = [phrase], [phrase.lower(), phrase.capitalize(), phrase.title()]
    cases += [phrase.upper()] if len(phrase) <= _ACRONYM else []
    attached = []
    for mention in itertools.islice(mentions(phrase, article), _MENTIONS):
        forms.append(text := " ".join(mention[0].split()))
        # After a quotation mark or a hyphen, the first piece has no leading space.
        if before := article[mention.start() - 1 : mention.start()].strip():
            pairs = zip(
                tokenizer.spellings(before), tokenizer.spellings(before + text), strict=False
            )
            attached += [ids[len(start) :] for start, ids in pairs if ids[: len(start)] == start]
    return tuple(dict.fromkeys([*_spellings(forms, cases, tokenizer), *filter(None, attached)]))


def table_width(articles: Iterable[Sequence[Keyword]]) -> int:
    """Room for any one article's keywords. It doubles when needed, so few shapes are compiled."""
    most = max(sum(len(ids) for k in keywords for ids in k.spellings) for keywords in articles)
    return max(MIN_SLOTS, 1 << (most - 1).bit_length())


def tabulate(keywords: Sequence[Keyword], worth: Sequence[float], width: int) -> KeywordTable:
    slots = [
        (token, n, i == 0, i == len(ids) - 1, keyword.whole, (i + 1) / len(ids), worth[n])
        for n, keyword in enumerate(keywords)
        for ids in keyword.spellings
        for i, token in enumerate(ids)
    ]
    cells = np.zeros((width, 7))
    cells[:, 1] = -1
    cells[: len(slots)] = np.reshape(slots, (-1, 7))
    types = np.int32, np.int32, bool, bool, bool, np.float32, np.float32
    return KeywordTable(*(cells[:, i].astype(kind) for i, kind in enumerate(types)))
