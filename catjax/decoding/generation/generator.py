"""The interface between the pipeline and a system that produces candidate summaries."""

import abc
import dataclasses
from collections.abc import Iterable
from typing import NamedTuple

from catjax.config import DecodeConfig, Style
from catjax.data.options import SummaryOptions
from catjax.decoding.repair.retry import Retry
from catjax.decoding.request import Request
from catjax.decoding.summary import Summary
from catjax.decoding.verification.requirements import OutputRequirements
from catjax.errors import CatjaxError


class Generator(abc.ABC):
    """A model with its beam search, or a system that extracts sentences, as the defaults assume."""

    #: Identifies the system, so that a job resumes only with the one that began it.
    fingerprint = ""
    #: The hub's commit that a pretrained model was opened at.
    revision: str | None = None
    default_style: Style = "bullets"
    #: Whether it writes with a model, and so has a beam and can draft a sentence for a keyword.
    uses_model = False

    @abc.abstractmethod
    def validate(self, options: SummaryOptions) -> None:
        """Raises `CatjaxError` if the system cannot follow the options."""

    @abc.abstractmethod
    def start(self, request: Request) -> "Generation":
        """Prepares a request's input. Raises `CatjaxError` if that record cannot be summarized."""

    @abc.abstractmethod
    def truncation_notice(self, request: Request) -> str:
        """Returns the notice for an article that was not read to its end."""

    def settings(self, request: Request) -> DecodeConfig:
        """Returns the settings of the request's search."""
        return DecodeConfig()

    def uses_builtin_ranker(self, request: Request) -> bool:
        """Returns whether its input depends on that ranker, which `fingerprint` does not cover."""
        return False

    def concurrency(self, request: Request) -> int:
        """Returns how many articles it works on at a time."""
        return self.settings(request).batch_size

    def count_tokens(self, text: str) -> int:
        """Returns the length of a text in the model's tokens."""
        return len(text.split())

    def accepts_keywords(self, phrases: str) -> bool:
        """Returns whether it can be steered to a request's keywords, joined by spaces."""
        return self.uses_model

    def overflow(self, request: Request) -> int:
        """Returns how many tokens of the passage lie past the context window or `input_tokens`."""
        return 0

    def score(self, request: Request, summary: str) -> float:
        """Returns the log-probability of a summary of the request's article."""
        raise CatjaxError("this system gives summaries no probability")


class Parts(NamedTuple):
    """Requests whose summaries are joined into one, and the generator that writes them."""

    requests: list[Request]
    generator: Generator


class Generation(abc.ABC):
    """One request's input to a generator, which may be asked for candidates several times."""

    request: Request
    requirements: OutputRequirements
    retry: Retry
    n_best = 1
    #: Whether the generator reads only the start of the passage.
    article_truncated = False

    @abc.abstractmethod
    async def generate(self) -> Iterable[Summary]:
        """Returns the candidates for the current settings of `retry`, highest score first."""

    async def divide(self) -> Parts | None:
        """Returns the parts to summarize separately, or None to summarize the passage at once."""
        return None

    def failure(self) -> Summary:
        """Returns the empty summary of a request for which no candidate was allowed."""
        if not self.request.ban:
            return Summary("", error="no candidate summary has a word")
        empty = self.requirements.assess("")
        return dataclasses.replace(empty, unmet=("banned", *empty.unmet))
