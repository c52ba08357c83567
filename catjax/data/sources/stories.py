"""Reads CNN/DailyMail as it was first released: .story files, split by lists of URLs."""

import hashlib
import logging
from collections.abc import Sequence

from catjax.data.records import Record
from catjax.data.sources.streams import Encoding, open_text
from catjax.data.values import check_text
from catjax.errors import CatjaxError
from catjax.io import paths

log = logging.getLogger(__name__)

_LISTS = {"train": "all_train.txt", "validation": "all_val.txt", "test": "all_test.txt"}


def read_story(file: paths.Path, encoding: Encoding) -> Record:
    """Reads a .story file as a record whose summary has one @highlight on each line."""
    with open_text(file, encoding) as text:
        story = text.read()
    article, *highlights = check_text(story, "story", text.name).split("@highlight")
    summary = "\n".join(" ".join(highlight.split()) for highlight in highlights)
    article, given = article.strip(), story.partition("@highlight")[0].rstrip()
    original = None if given == article else given
    return Record(article, summary, file.stem, "bullets", where=str(file), original=original)


def in_split(files: Sequence[paths.Path], lists: str, split: str) -> list[paths.Path]:
    """Returns the .story files of one split, by the lists of URLs in the folder `lists`."""
    ids = {name: _listed_ids(paths.path(lists) / file) for name, file in _LISTS.items()}
    if split not in ids:
        raise CatjaxError(f"stories have the splits {', '.join(ids)}, not '{split}'")
    chosen = [file for file in files if file.stem in ids[split]]
    log.info("%s: found %d of the %d stories listed", _LISTS[split], len(chosen), len(ids[split]))
    if split == "train":
        listed = set().union(*ids.values())
        if unlisted := sum(file.stem not in listed for file in files):
            log.warning("left out %d stories that are in none of the lists in %s", unlisted, lists)
    return chosen


def _listed_ids(file: paths.Path) -> set[str]:
    """Returns the names of the stories in a list of URLs. A story's name is its URL's SHA-1."""
    if not file.exists():
        raise CatjaxError(f"{file} not found: --split-lists needs {', '.join(_LISTS.values())}")
    with open_text(file, Encoding()) as text:
        urls = [url for line in text.lines() if (url := line.text.strip())]
    return {hashlib.sha1(url.encode(), usedforsecurity=False).hexdigest() for url in urls}
