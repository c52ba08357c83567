"""Reads plain files with one text a line, alone or as a pair of articles and summaries."""

import itertools
from collections.abc import Iterator

from catjax.data.sources.columns import Columns, Row
from catjax.data.sources.streams import Text
from catjax.data.values import with_line_breaks
from catjax.errors import CatjaxError

#: The extension of the summaries' file, by that of the articles' file.
PARTNERS = {".source": ".target", ".src": ".tgt"}


def read_lines(text: Text, columns: Columns, keep_blank: bool) -> Iterator[Row]:
    """Yields a row for each line, with the line's text as the one field that the job needs."""
    for number, line, problem, _ in text.lines():
        if keep_blank or problem or line.strip():
            yield columns.text_row(line, f"{text.name}, line {number}")._replace(problem=problem)


def read_pairs(articles: Text, summaries: Text) -> Iterator[Row]:
    """Yields a row of article and summary for each line number, unless both lines are blank."""
    for article, summary in itertools.zip_longest(articles.lines(), summaries.lines()):
        lines = list(filter(None, (article, summary)))
        if not any(line.text.strip() or line.problem for line in lines):
            continue
        if len(lines) == 1:
            short, long = (summaries, articles) if article else (articles, summaries)
            raise CatjaxError(
                f"{short.name} ends at line {lines[0].number - 1}, but {long.name} has more lines. "
                "Each needs one line for every pair"
            )
        cells = {"article": article.text, "summary": with_line_breaks(summary.text)}
        where = f"{(summaries if summary.problem else articles).name}, line {article.number}"
        yield Row(where, cells, article.problem or summary.problem)
