"""The JSON bodies of requests and responses, for validation and for the OpenAPI page."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

import pydantic
from pydantic import Field

from catjax.checking.checker import Sentence
from catjax.data.options import ALL_OPTIONS, NAMES
from catjax.decoding.summarizer import Summary
from catjax.evaluation.inputs import MAX_CHARACTERS

_MAX_COUNT = 256  # The limit for compile-time constants that a config does not limit.
_ARTICLE = "Plain text, or the HTML of a web page."


class Article(pydantic.BaseModel):
    """An article."""

    model_config = pydantic.ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)
    article: str = Field(description=_ARTICLE)


class Source(pydantic.BaseModel):
    """An article, or the articles of one story."""

    model_config = Article.model_config
    article: str | None = Field(default=None, description=_ARTICLE)
    articles: list[str] | None = Field(
        default=None, description="Several articles about one event, in place of `article`."
    )
    id: str = Field(default="1", description="Returned in the response.")


def _with_options(names: Iterable[str]) -> Any:
    """Returns a model of an article with these summary options, under each of their names."""
    fields: dict[str, Any] = {}
    for name in names:
        option = ALL_OPTIONS[NAMES[name]]
        about = option.help if name in ALL_OPTIONS else f"another name for `{NAMES[name]}`"
        fields[name] = option.kind.json_type | None, Field(default=None, description=about)
    return pydantic.create_model("Options", __base__=Source, **fields)


#: The options that a finished summary can be checked against.
REQUIREMENTS = {"required", "banned", "sentences", "sentence_words", "max_words"}
_CheckOptions: Any = _with_options(["checker", "threshold", *sorted(REQUIREMENTS)])
_SummaryOptions: Any = _with_options(name for name in NAMES if name != "batch_size")


class Check(_CheckOptions):
    """An article, a summary of it to check, and any requirements that it should meet."""

    model_config = pydantic.ConfigDict(
        json_schema_extra={"examples": [{"article": "It cost $4m.", "summary": "It cost $9m."}]}
    )
    summary: str = Field(max_length=MAX_CHARACTERS)


class Summarize(_SummaryOptions):
    """An article, with any options of `Summarizer.decode`. Those left out are the model's own."""

    model_config = pydantic.ConfigDict(
        json_schema_extra={"examples": [{"article": "The board voted. ...", "sentences": 2}]}
    )

    @pydantic.field_validator("length_offset", "no_repeat_ngram", "max_copy_words")
    @classmethod
    def _bounded(cls, count: int | None) -> int | None:
        if count and count > _MAX_COUNT:
            raise ValueError(f"it may be at most {_MAX_COUNT}")
        return count


@dataclasses.dataclass(frozen=True)
class Summarized(Summary):
    """The line that `catjax summarize` writes. It has `support` and `sentences` with `check`."""

    id: str = ""
    support: float | None = None
    sentences: tuple[Sentence, ...] | None = None
    #: The text that offsets refer to, if the request had HTML.
    article: str | None = None
    articles: list[str] | None = None


class Checked(pydantic.BaseModel):
    """The line that `catjax check` writes. A request with requirements gets further fields."""

    id: str
    summary: str
    support: float
    sentences: list[Sentence]
    keywords_missing: list[str] | None = None
    unmet: list[str] | None = None
    banned_forms: list[str] | None = None
    banned_found: list[str] | None = None
    article: str | None = Field(None, description="The text of an article that came as HTML.")
    articles: list[str] | None = Field(None, description="The same for a story's articles.")


class Error(pydantic.BaseModel):
    """Why a request was refused."""

    error: str


def explain(problems: Sequence[Any]) -> str:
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
