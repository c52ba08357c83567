"""Stand-ins for a model's search, so that the other stages are tested on known candidates."""

import dataclasses

import numpy as np
import pytest

from catjax.config import DecodeConfig
from catjax.data.options import parse_arguments
from catjax.data.records import Record
from catjax.decoding.batching import Call, take_all
from catjax.decoding.generation.generator import Generation, Generator
from catjax.decoding.generation.loading import make_generator
from catjax.decoding.generation.searcher import SearchBatch
from catjax.decoding.repair.retry import Retry
from catjax.decoding.request import Request
from catjax.decoding.search.plan import Finished
from catjax.decoding.summarizer import Summarizer, Summary
from catjax.decoding.verification.requirements import OutputRequirements


class Scripted(Generator):
    """Gives `plain` as an article's candidates, and `drafts` as a passage's. Tokens are words."""

    fingerprint, uses_model = "scripted", True

    def __init__(self, plain, drafts=(), window=10_000, **fields):
        self.plain = [plain] if isinstance(plain, str) else plain
        self.drafts, self.window, self.fields = drafts, window, fields
        #: The requests for plain summaries, and each batch of requests for drafts.
        self.read, self.batches = [], []

    def validate(self, options):
        pass

    def truncation_notice(self, request):
        return "articles were truncated"

    def settings(self, request):
        return DecodeConfig(beam=4).resolve(request.style, **request.options.search)

    def overflow(self, request):
        return max(0, len(request.passage.text.split()) - self.window)

    def start(self, request):
        return ScriptedGeneration(self, request)

    def draft(self, queue):
        calls = take_all(queue)
        self.batches.append([call.item for call in calls])
        return ((call, self.drafts) for call in calls)


class ScriptedGeneration(Generation):
    """Its candidates are taken to meet the bans and lengths, as those of a search mostly do."""

    def __init__(self, model, request):
        self.model, self.request, self.n_best = model, request, model.settings(request).n_best
        self.requirements = OutputRequirements(Request.of(Record(request.passage.text), "bullets"))
        self.retry = Retry(self.requirements)

    async def generate(self):
        model, request = self.model, self.request
        if request.options.search.get("given_beta") == 100:
            texts, fields = await Call(model.draft, request), {}
        else:
            model.read.append(request)
            texts = model.plain
            fields = {"article_truncated": bool(model.overflow(request)), **model.fields}
        return [Summary(text, score=-n, **fields) for n, text in enumerate(texts)]


@pytest.fixture(scope="session")
def scripted():
    return lambda *args, **options: Summarizer(Scripted(*args, **options))


@pytest.fixture(scope="session")
def pier(cases):
    return (cases / "pier.txt").read_text().strip()


@pytest.fixture
def scripted_cli(cli, monkeypatch):
    """Runs `catjax summarize` with the given summarizer in place of a loaded model."""

    def run(model, *argv, **options):
        monkeypatch.setattr("catjax.jobs.summarize.load", lambda *args, **options: model)
        return cli("summarize", "--model", "scripted", *argv, **options)

    return run


def with_decode(trained, decode):
    config = dataclasses.replace(trained.config, decode=decode or DecodeConfig())
    return Summarizer(make_generator(dataclasses.replace(trained, config=config)))


@pytest.fixture(scope="session")
def start():
    """Returns a trained model's `Generation` for an article. `decode` is its config's section."""

    def start(trained, article, decode=None, **options):
        model = with_decode(trained, decode)
        (request,) = model.requests([Record(article, style="bullets")], parse_arguments(options))
        return model.generator.start(request)

    return start


@pytest.fixture
def answer(monkeypatch):
    """Returns a trained model's summary if each search finds the tokens of `texts`."""

    def answer(trained, article, texts, decode=None, rewarded=False, **options):
        def search(self, queue):
            for call in take_all(queue):
                answer.queries.append(call.item.query(call.item.widths))
                tokenizer = call.item.encoded.tokenizer
                first = [] if tokenizer.first_id is None else [tokenizer.first_id]
                rows = [np.array(first + tokenizer.encode(text), int) for text in texts]
                used, no = np.full((len(rows), 128), rewarded), [False] * len(rows)
                yield call, Finished(-np.arange(len(rows)), rows, list(map(len, rows)), used, no)

        answer.queries = []
        monkeypatch.setattr(SearchBatch, "__call__", search)
        model = with_decode(trained, decode)
        return model.decode(article, "bullets", keep_going=True, **{"raw": True} | options)[0]

    return answer
