"""A model whose every summary is written down beforehand, so that only the editor is tested."""

import dataclasses

import pytest

from catjax.config import DecodeConfig
from catjax.decoding.summarizer import Summarizer, Summary
from catjax.editing.editor import Editor


class Scripted(Summarizer):
    """Gives `plain` as an article's beam, and `drafts` as a passage's. Its tokens are words."""

    fingerprint = "scripted"

    def __init__(self, plain, drafts=(), window=10_000, **fields):
        self.plain = [plain] if isinstance(plain, str) else plain
        self.drafts, self.window, self.fields = drafts or [""], window, fields
        #: The records that it was asked to summarize, and each batch of passages.
        self.read, self.batches = [], []

    def style_of(self, record):
        return record.style or "bullets"

    def settings(self, style, options):
        return DecodeConfig(beam=4).resolve(style, **options)

    def count_tokens(self, text):
        return len(text.split())

    def takes_keywords(self, phrases):
        return True

    def overflow(self, record, options):
        return max(0, len(record.article.split()) - self.window)

    def draft(self, records, options):
        self.batches.append(records)
        return [beam(self.drafts[: options["n_best"]]) for _ in records]

    def _summarize(self, records, options):
        for record in records:
            self.read.append(record)
            found = beam(self.plain[: options.get("n_best") or 1])
            cut = bool(self.overflow(record, options))
            yield dataclasses.replace(found, article_truncated=cut, **self.fields)


def beam(texts):
    best, *others = (Summary(text, score=-n) for n, text in enumerate(texts))
    return dataclasses.replace(best, alternatives=tuple(others))


@pytest.fixture(scope="session")
def editor():
    return lambda *args, **options: Editor(Scripted(*args, **options))


@pytest.fixture(scope="session")
def pier(cases):
    return (cases / "pier.txt").read_text().strip()


@pytest.fixture
def scripted_cli(cli, monkeypatch):
    """Runs `catjax summarize` with the given editor in place of a loaded model."""

    def run(model, *argv, **options):
        monkeypatch.setattr("catjax.jobs.summarize.load", lambda *args, **options: model)
        return cli("summarize", "--model", "scripted", *argv, **options)

    return run
