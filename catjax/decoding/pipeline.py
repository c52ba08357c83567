"""The stages that turn one request into its summary, for the command, Python and HTTP alike.

`Summarizer` has already read the record and analyzed its article. Each `await` on a model is
batched with those of other requests; see `batching`.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple

from catjax.decoding import formatting
from catjax.decoding.batching import gather
from catjax.decoding.generation.generator import Generator
from catjax.decoding.repair.insertion import KeywordInserter
from catjax.decoding.repair.layout import Layout
from catjax.decoding.repair.replacement import Repair
from catjax.decoding.request import Request
from catjax.decoding.selection import long_articles, parts
from catjax.decoding.summary import Summary, with_alternatives
from catjax.decoding.verification.requirements import OutputRequirements
from catjax.decoding.verification.sentences import Checkers
from catjax.decoding.verification.support import Verifier
from catjax.errors import CatjaxError
from catjax.text.conflicts import find_conflicts
from catjax.text.story import Story


class Generated(NamedTuple):
    """The best candidate, and the requirements by which it was chosen."""

    summary: Summary
    requirements: OutputRequirements | None = None
    #: Returns all candidates of the last search. They are decoded only if a sentence fails.
    candidates: Callable[[], list[Summary]] = list


async def summarize(
    request: Request, generator: Generator, checkers: Checkers | None, inserts_keywords: bool
) -> Summary:
    """Selects, generates, verifies, repairs and formats.

    With the option `raw`, `checkers` are needed only for `check` and to insert the user's keywords.
    """
    options = request.options
    selected = request.replace(keywords=(), required=()) if inserts_keywords else request
    if options.selects_sentences:
        selected = long_articles.select(selected, generator)
    if options.raw and options.check and generator.uses_model:  # It chooses among all hypotheses.
        selected = selected.replace(n_best=generator.settings(request).beam)

    summary, requirements, candidates = await generate(selected, generator)

    if checkers and requirements and not summary.error:
        verifier = Verifier(checkers.copied, request)
        if options.raw and options.check:
            summary = await verifier.best_supported(summary, generator.settings(request).n_best)
        if inserts_keywords:
            inserter = KeywordInserter(request, summary, generator)
            drafts = await gather(generate(each, generator) for each in inserter.draft_requests)
            summary = await inserter.insert([each.summary for each in drafts], verifier)
            requirements = inserter.requirements
        if summary.summary and not options.raw:
            layout = Layout.of(request, generator)
            ranked = await gather(
                repair(Repair(each, candidates, requirements, layout, checkers))
                for each in (summary, *summary.alternatives)
            )
            summary = _best(ranked)
        if options.check and not summary.error:
            summary = await verifier.with_verdicts(summary)
    if isinstance(request.document, Story):
        summary = dataclasses.replace(summary, conflicts=find_conflicts(request.document))
    return formatting.finish(summary, request)


async def generate(request: Request, generator: Generator) -> Generated:
    """Returns the candidate that best meets the request's bans, lengths and required keywords."""
    try:
        generation = generator.start(request)
    except CatjaxError as error:
        return Generated(Summary("", error=str(error)))
    requirements = generation.requirements
    if divided := await generation.divide():
        written = await gather(generate(part, divided.generator) for part in divided.requests)
        return Generated(parts.join([each.summary for each in written], generation), requirements)

    # `Retry` changes the search until a candidate meets the requirements, or gives up.
    while True:
        top, candidates, rest = itertools.tee(await generation.generate(), 3)
        accepted = requirements.choose(candidates, generation.n_best)
        if not generation.retry.update(next(top, None), accepted):
            best = generation.retry.best or generation.failure()
            return Generated(best, requirements, functools.cache(functools.partial(list, rest)))


async def repair(draft: Repair) -> Summary:
    """The repair loop. A new sentence changes the others' context, so all are verified again."""
    while failure := await draft.verify():
        draft.replace(failure)
    await draft.reorder()
    return await draft.result()


def _best(ranked: list[Summary]) -> Summary:
    """Returns the first summary that could be repaired, with the others that still differ."""
    passed: dict[str, Summary] = {}
    for summary in (each for each in ranked if not each.error):
        passed.setdefault(summary.summary, summary)
    return with_alternatives(list(passed.values())) if passed else ranked[0]
