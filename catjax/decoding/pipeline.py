"""The stages that turn one request into its summary, for the command, Python and HTTP alike.

`Summarizer` has already read the record and analyzed its article. Each `await` on a model is
batched with those of other requests; see `batching`.
"""

import itertools
from typing import TYPE_CHECKING

from catjax.decoding import formatting
from catjax.decoding.batching import gather
from catjax.decoding.generation.generator import Generator
from catjax.decoding.request import Request
from catjax.decoding.selection import parts
from catjax.decoding.summary import Summary
from catjax.errors import CatjaxError

if TYPE_CHECKING:
    from catjax.checking.checker import Checker


async def summarize(
    request: Request, generator: Generator, checker: "Checker | None", inserts_keywords: bool
) -> Summary:
    """Selects, generates, verifies, repairs and formats.

    `checker` is needed for the option `check`, and to insert the user's keywords. The stages that
    use it are imported late, since its stemmer takes a second to import.
    """
    options = request.options
    selected = request.replace(keywords=(), required=()) if inserts_keywords else request
    if options.whole:
        from catjax.decoding.selection import long_articles

        selected = long_articles.select(selected, generator)
    if options.check and generator.uses_model:  # The checker chooses among all hypotheses.
        selected = selected.replace(n_best=generator.settings(request).beam)

    summary = await generate(selected, generator)

    if checker and not summary.error:
        from catjax.decoding.repair.insertion import KeywordInserter
        from catjax.decoding.verification.support import Verifier

        verifier = Verifier(checker, request)
        if options.check:
            summary = await verifier.best_supported(summary, generator.settings(request).n_best)
        if inserts_keywords:
            inserter = KeywordInserter(request, summary, generator)
            drafts = await gather(generate(each, generator) for each in inserter.draft_requests)
            summary = await inserter.insert(drafts, verifier)
        if options.check:
            summary = await verifier.with_verdicts(summary)
    return formatting.finish(summary, request)


async def generate(request: Request, generator: Generator) -> Summary:
    """Returns the candidate that best meets the request's bans, lengths and required keywords."""
    try:
        generation = generator.start(request)
    except CatjaxError as error:
        return Summary("", error=str(error))
    if divided := await generation.divide():
        written = await gather(generate(part, divided.generator) for part in divided.requests)
        return parts.join(written, generation)

    # The repair loop. `Retry` changes the search until a candidate passes, or gives up.
    while True:
        top, candidates = itertools.tee(await generation.generate())
        accepted = generation.requirements.choose(candidates, generation.n_best)
        if not generation.retry.update(next(top, None), accepted):
            return generation.retry.best or generation.failure()
