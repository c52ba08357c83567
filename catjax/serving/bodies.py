"""The JSON bodies of requests and answers. They validate a request, and make the OpenAPI page."""

import dataclasses
import typing
from typing import TYPE_CHECKING, Annotated, Any

import pydantic
from pydantic import Field

from catjax.checking.checker import Sentence
from catjax.config import DecodeConfig, Style
from catjax.data.records import MAX_COUNT
from catjax.decoding.summarizer import OPTIONS, Summary
from catjax.evaluation.inputs import MAX_CHARACTERS

Phrase = Annotated[str, Field(max_length=1000)]
Phrases = Annotated[list[Phrase], Field(max_length=100)] | Phrase | None
_LARGEST = 256  # The most for the counts that are compiled in, which a config does not limit.
Count = Annotated[int, Field(ge=1, le=MAX_COUNT)] | None


class Article(pydantic.BaseModel):
    """An article."""

    model_config = pydantic.ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)
    article: str


class _Checkable(Article):
    id: str = Field(default="1", description="Is given back in the answer.")
    checker: str | None = Field(
        default=None, description='"overlap", or the server\'s own by default.'
    )
    threshold: Annotated[float, Field(ge=0, le=1)] | None = Field(
        default=None, description="The least support of a supported sentence."
    )


class Check(_Checkable):
    """An article, and a summary of it to check."""

    model_config = pydantic.ConfigDict(
        json_schema_extra={"examples": [{"article": "It cost $4m.", "summary": "It cost $9m."}]}
    )
    summary: str = Field(max_length=MAX_CHARACTERS)


if TYPE_CHECKING:
    _Search = _Checkable
else:  # Every key of the config's decode section, but the batch size, which is the server's.
    _types = typing.get_type_hints(DecodeConfig, include_extras=True)
    _fields = {name: (_types[name] | None, None) for name in OPTIONS if name != "batch_size"}
    _Search = pydantic.create_model("Search", __base__=_Checkable, **_fields)


class Summarize(_Search):
    """An article, with any options of `Summarizer.decode`. Those left out are the model's own."""

    model_config = pydantic.ConfigDict(
        json_schema_extra={"examples": [{"article": "The board voted. ...", "sentences": 2}]}
    )
    style: Style | None = None
    keywords: Phrases = Field(default=None, description="Words and phrases to write about.")
    required: Phrases = Field(default=None, description="Keywords that the summary must hold.")
    banned: Phrases = Field(default=None, description="Words and phrases that it must not hold.")
    required_keywords: Phrases = Field(default=None, description="Another name for `required`.")
    require: Phrases = Field(default=None, description="Another name for `required`.")
    banned_keywords: Phrases = Field(default=None, description="Another name for `banned`.")
    ban: Phrases = Field(default=None, description="Another name for `banned`.")
    sentences: Count = Field(default=None, description="Exactly how many sentences it has.")
    sentence_words: Count = Field(default=None, description="The most words in each sentence.")
    max_words: Count = Field(default=None, description="The most words in all.")
    whole: bool | None = Field(
        default=None, description="Reads an article past the model's window."
    )
    check: bool | None = Field(
        default=None, description="Adds `support` and `sentences` to the answer."
    )

    @pydantic.field_validator("length_offset", "no_repeat_ngram", "max_copy_words")
    @classmethod
    def _bounded(cls, count: int | None) -> int | None:
        if count and count > _LARGEST:
            raise ValueError(f"it may be at most {_LARGEST}")
        return count


@dataclasses.dataclass(frozen=True)
class Summarized(Summary):
    """The line that `catjax summarize` writes. It has `support` and `sentences` with `check`."""

    id: str = ""
    support: float | None = None
    sentences: tuple[Sentence, ...] | None = None


class Checked(pydantic.BaseModel):
    """The line that `catjax check` writes."""

    id: str
    summary: str
    support: float
    sentences: list[Sentence]


class Error(pydantic.BaseModel):
    """Why a request was refused."""

    error: str


def explain(problems: typing.Sequence[Any]) -> str:
    """Returns one line for pydantic's list of problems with a body."""
    first = problems[0]
    _, *place = first["loc"]
    if first["type"] == "json_invalid":
        return f"the body is not JSON: {first['ctx']['error']} at character {place[0]}"
    if not place:
        return "the body must be a JSON object, sent with the Content-Type application/json"
    if first["type"] == "extra_forbidden":
        return f"unknown option {str(place[0])[:60]!r}; /docs lists those that a request may set"
    return f"{place[0]}: {first['msg']}"
