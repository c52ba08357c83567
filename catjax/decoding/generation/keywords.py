"""Picks and spells an article's keywords, and lays them out in the table that the reward reads."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from catjax.config import DecodeConfig
from catjax.decoding.request import Request
from catjax.decoding.search.reward import KeywordTable
from catjax.decoding.search.tokens import is_letter
from catjax.decoding.selection.ranked import Selection
from catjax.errors import CatjaxError
from catjax.text.names.finder import Names
from catjax.text.names.phrases import Phrase, distinct
from catjax.text.tfidf import KeywordPicker
from catjax.text.tokenizers.encoded import EncodedArticle
from catjax.text.tokenizers.interface import Tokenizer

_MIN_POSITIONS, MAX_POSITIONS = 128, 2048  # The bounds on the keyword table's width.
_ACRONYM = 6  # A keyword of up to this many characters is also spelled in capitals.
_MENTIONS = 50  # How many of a keyword's mentions in the article are searched for other spellings.


@dataclasses.dataclass(frozen=True)
class Keyword:
    """A word, phrase or vocabulary piece that the search rewards a summary for using."""

    phrase: Phrase
    #: Token sequences, without case markers, any of which counts as using the keyword.
    spellings: tuple[tuple[int, ...], ...]
    #: Whether it counts only between word boundaries, so that "art" is not found in "artist".
    whole: bool


def for_request(
    request: Request,
    settings: DecodeConfig,
    encoded: EncodedArticle,
    source: str,
    selection: Selection,
    picker: KeywordPicker,
) -> tuple[list[Keyword], dict[str, float]]:
    """Returns the request's keywords, and the reward of each one that the search may write.

    Automatic keywords are picked from the text `source`.
    """
    tokenizer, names, allows = encoded.tokenizer, request.document.names, request.ban.allows
    count, beta, weights = settings.num_keywords, settings.beta, dict[str, float]()
    if not request.has_automatic_keywords:
        beta = beta if settings.given_beta is None else settings.given_beta
        keywords = [  # One that is also banned earns nothing, and is reported as missing.
            each if allows(each.phrase.text) else dataclasses.replace(each, spellings=())
            for each in from_phrases(request.phrases, encoded.text, names, tokenizer)
        ]
    else:
        if selection.ranking and settings.keyword_source == "chooser":
            weights = dict(selection.ranking.keywords(source, count))
            keywords = _from_words(weights, tokenizer)
        else:
            ids = encoded.whole if settings.keyword_source == "whole" else encoded.seen
            keywords = _by_tfidf(source, ids, tokenizer, picker, count)
        keywords = [each for each in keywords if allows(each.phrase.text)]
    texts = [each.phrase.text for each in keywords if each.spellings]
    return keywords, {text: beta * weights.get(text, 1) for text in texts}


def _by_tfidf(
    text: str, ids: Sequence[int], tokenizer: Tokenizer, picker: KeywordPicker, count: int
) -> list[Keyword]:
    """Returns up to `count` keywords with the highest TF-IDF in `text`, whose tokens are `ids`.

    As in section 3.3 of the Copy and Transform paper, they are single pieces of the vocabulary,
    which count even as the start of a longer word. If the tokenizer's pieces have a case, as BART's
    and T5's do, they are whole words instead.
    """
    if not tokenizer.keeps_case:
        pieces = tokenizer.pieces
        # The picker cannot know which entries of this article's extended vocabulary are words.
        best = picker.pick([i for i in ids if pieces[i][1:].isalnum()], count)
        return [Keyword(Phrase(pieces[i].strip()), ((i,),), whole=False) for i in best]
    return _from_words(picker.pick_words(text, tokenizer, count), tokenizer)


def _from_words(words: Iterable[str], tokenizer: Tokenizer) -> list[Keyword]:
    """Makes keywords of an article's own words, which also count in lower case or capitalized."""
    keywords = []
    for word in words:
        spellings = _spellings([word], [word.lower(), word.capitalize()], tokenizer)
        keywords.append(Keyword(Phrase(word), spellings, whole=True))
    return keywords


def from_phrases(
    phrases: Iterable[str], article: str, names: Names, tokenizer: Tokenizer
) -> list[Keyword]:
    """Makes keywords of a user's words and phrases, without blanks and repeats in any case.

    Raises `CatjaxError` if all their spellings together would not fit in the keyword table.
    """
    keywords, positions = [], 0
    for text in distinct(phrases):
        _check_size(positions + len(tokenizer.encode(text.lower())))
        phrase = Phrase(text, names)
        spellings = _phrase_spellings(phrase, article, tokenizer)
        _check_size(positions := positions + sum(map(len, spellings)))
        keywords.append(Keyword(phrase, spellings, whole=is_letter(text[-1])))
    return keywords


def _check_size(positions: int) -> None:
    if positions > MAX_POSITIONS:
        raise CatjaxError(f"an article's keywords may hold at most {MAX_POSITIONS} tokens in all")


def _spellings(
    forms: Sequence[str], other_cases: Sequence[str], tokenizer: Tokenizer
) -> tuple[tuple[int, ...], ...]:
    """Returns the distinct token sequences that write any of `forms` or `other_cases`.

    One of `other_cases` is left out if it has an unknown token, because neither the article nor the
    user's text would say which characters to write for that token.
    """
    found = [ids for form in forms for ids in tokenizer.spellings(form)]
    others = (ids for form in other_cases for ids in tokenizer.spellings(form))
    found += [ids for ids in others if tokenizer.unknown_id not in ids]
    return tuple(dict.fromkeys(filter(None, found)))


def _phrase_spellings(
    phrase: Phrase, article: str, tokenizer: Tokenizer
) -> tuple[tuple[int, ...], ...]:
    """Returns the phrase's tokens as it was typed, in the usual cases, and as the article has it.

    The article's form can have other tokens than the rest: "McDonald" is split at its "D".
    """
    typed = phrase.text
    forms, cases = [typed], [typed.lower(), typed.capitalize(), typed.title()]
    cases = list(filter(phrase.is_in, cases + [typed.upper()] * (len(typed) <= _ACRONYM)))
    attached = []
    for start, end in phrase.spans(article)[:_MENTIONS]:
        forms.append(text := " ".join(article[start:end].split()))
        # After a quotation mark or a hyphen, the first piece has no leading space.
        if before := article[start - 1 : start].strip():
            pairs = zip(
                tokenizer.spellings(before), tokenizer.spellings(before + text), strict=False
            )
            attached += [ids[len(head) :] for head, ids in pairs if ids[: len(head)] == head]
    return tuple(dict.fromkeys([*_spellings(forms, cases, tokenizer), *filter(None, attached)]))


def table_width(keywords: Sequence[Keyword]) -> int:
    """Returns a width of keyword table that fits. It is a power of two, so few are compiled."""
    positions = sum(len(ids) for keyword in keywords for ids in keyword.spellings)
    return max(_MIN_POSITIONS, 1 << (positions - 1).bit_length())


def tabulate(keywords: Sequence[Keyword], rewards: Mapping[str, float], width: int) -> KeywordTable:
    """Lays out the keywords in a table of `width` positions."""
    entries = [
        (
            token,
            n,
            i == 0,
            i == len(ids) - 1,
            keyword.whole,
            (i + 1) / len(ids),
            rewards[keyword.phrase.text],
        )
        for n, keyword in enumerate(keywords)
        for ids in keyword.spellings
        for i, token in enumerate(ids)
    ]
    cells = np.zeros((width, 7))
    cells[:, 1] = -1
    cells[: len(entries)] = np.reshape(entries, (-1, 7))
    types = np.int32, np.int32, bool, bool, bool, np.float32, np.float32
    return KeywordTable(*(cells[:, i].astype(kind) for i, kind in enumerate(types)))
