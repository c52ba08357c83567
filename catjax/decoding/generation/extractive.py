"""The systems that extract whole sentences: the Lead-N baseline, and a sentence ranker alone."""

import abc
import math
import re
from collections.abc import Iterable

from catjax.config import DecodeConfig
from catjax.data.options import SummaryOptions
from catjax.decoding.generation.generator import Generation, Generator
from catjax.decoding.repair.retry import Retry
from catjax.decoding.request import Request
from catjax.decoding.summary import Summary
from catjax.decoding.verification.requirements import OutputRequirements
from catjax.errors import CatjaxError
from catjax.io import paths
from catjax.text.lengths import Lengths, count_words, has_end_mark, is_complete
from catjax.text.ranking import builtin
from catjax.text.ranking.stored import SentenceRankers
from catjax.text.story import Story
from catjax.text.tokenizers.vocabulary import rankers_in

# Whole sentences score best on validation data when they are this much longer than the references.
_BEST_LENGTH = 1.4


class ExtractiveSummarizer(Generator):
    """Extracts sentences, and skips those that have a banned word or are too long."""

    name: str
    #: The search options that it follows.
    follows: tuple[str, ...] = ()

    def validate(self, options: SummaryOptions) -> None:
        if options.search.get("prefix"):
            raise CatjaxError(f"prefix needs a pretrained model, and {self.name} only extracts")
        DecodeConfig().resolve("bullets", **{k: options.search.get(k) for k in self.follows})

    def start(self, request: Request) -> Generation:
        ignored = [name for name in request.options.search if name not in self.follows]
        if ignored := ["keywords"] * bool(request.phrases) + ignored:
            request.notices.add(
                f"articles were summarized by {self.name}, which does not follow "
                f"{', '.join(ignored)}. To steer a summary, use a trained model"
            )
        return _Extraction(request, *self.extract(request))

    def truncation_notice(self, request: Request) -> str:
        return "articles were longer than the sentence ranker reads, with or without --whole"

    @abc.abstractmethod
    def extract(self, request: Request) -> tuple[list[str], str, bool]:
        """Returns the sentences, their separator, and whether only the article's start was read."""


class _Extraction(Generation):
    def __init__(self, request: Request, sentences: list[str], separator: str, truncated: bool):
        self.request, self.requirements = request, OutputRequirements(request)
        self.retry, self.article_truncated = Retry(self.requirements), truncated
        # A banned phrase may run from one sentence into the next.
        while request.ban.found_in(separator.join(sentences)):
            sentences = sentences[:-1]
        self._text = separator.join(sentences)

    async def generate(self) -> Iterable[Summary]:
        return [self.requirements.assess(self._text, article_truncated=self.article_truncated)]


class Lead(ExtractiveSummarizer):
    """Extracts the first article's first sentences, one to a line, whatever the style."""

    def __init__(self, sentences: int) -> None:
        if sentences < 1:
            raise CatjaxError("lead-N needs an N of 1 or more")
        self._sentences = sentences
        self.name = self.fingerprint = f"lead-{sentences}"

    @classmethod
    def named(cls, name: str) -> "Lead | None":
        """Returns the baseline for a name such as "lead-3", or None for any other name."""
        match = re.fullmatch(r"lead-(\d{1,9})", name, re.IGNORECASE)
        return cls(int(match[1])) if match else None

    def extract(self, request: Request) -> tuple[list[str], str, bool]:
        source = request.passage
        source = source.articles[0] if isinstance(source, Story) else source
        allowed = list(filter(request.ban.allows, source.sentences))
        return _first(allowed, self._sentences, request.options.lengths), "\n", False


class Ranked(ExtractiveSummarizer):
    """Extracts the sentences that a sentence ranker scores highest, in the article's order."""

    name, follows = "an extractive system", ("chosen_words",)

    def __init__(self, rankers: SentenceRankers, whole: bool = False) -> None:
        self._rankers, self._whole = rankers, whole
        self.fingerprint = f"extractive-{rankers.fingerprint}"

    @classmethod
    def named(cls, name: str) -> "Ranked | None":
        """Returns the system for "extractive" or "extractive:FOLDER", or None for any other."""
        if name.lower() == "extractive":
            return cls(builtin.rankers(), whole=True)
        kind, _, place = name.partition(":")
        if kind.lower() != "extractive" or not place:
            return None
        return cls(rankers_in(paths.path(place)))

    def extract(self, request: Request) -> tuple[list[str], str, bool]:
        ranker = self._rankers.for_style(request.style)
        options, allows = request.options, request.ban.allows
        if not (ranking := ranker.rank(request.passage, self._whole)):
            return [], "", False
        usual = ranking.default_words(_BEST_LENGTH * ranker.summary_words)
        words = int(options.search.get("chosen_words") or usual)
        chosen, sentences = ranking.sentences(words, allows), ranking.article.sentences
        if options.lengths:
            count = options.sentences or 1
            order = *ranking.selection_order(allows, count), *ranking.order(allows, count)
            ranked = [sentences[n] for n in dict.fromkeys(order)]
            numbers = map(sentences.index, _first(ranked, len(chosen), options.lengths))
            chosen = [sentences[number] for number in ranking.arranged(numbers)]
        is_prose = request.style == "long" and all(map(has_end_mark, chosen))
        return chosen, " " if is_prose else "\n", ranking.article.is_truncated


def _first(sentences: list[str], count: int, lengths: Lengths) -> list[str]:
    """Returns the first sentences that meet the lengths, or else just the first `count`."""
    count = lengths.sentences or count
    return (lengths and _fitting(sentences, count, lengths)) or sentences[:count]


def _fitting(sentences: list[str], count: int, lengths: Lengths) -> list[str]:
    """Returns the first `count` whole sentences within the limits on words, or as many as fit.

    If their number is required, each leaves room for the shortest of those after it.
    """
    longest, room = lengths.sentence_words or math.inf, lengths.max_words or math.inf
    sentences = [each for each in sentences if count_words(each) <= longest and is_complete(each)]
    words, chosen = list(map(count_words, sentences)), list[str]()
    # For each sentence, the lengths of the shortest ones after it.
    later = [list[int]()]
    for size in reversed(words[1:]):
        later.append(sorted([*later[-1], size])[: (lengths.sentences or 1) - 1])
    for sentence, size, shortest in zip(sentences, words, reversed(later), strict=False):
        if len(chosen) < count and size + sum(shortest[: count - len(chosen) - 1]) <= room:
            chosen.append(sentence)
            room -= size
    return chosen
