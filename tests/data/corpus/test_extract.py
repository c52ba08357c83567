import gzip
import io
import json
import re

import pytest
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from catjax.data.corpus import extraction
from catjax.data.corpus.pages import parse_page

ENGLISH = "The council of town {n} voted on Monday to mend the old bridge over the river, and work on part {i} will begin in the spring, its leader said."  # noqa: E501
FRENCH = "Le conseil de la ville {n} a voté lundi pour réparer le vieux pont, et les travaux de la partie {i} commenceront au printemps, selon le maire."  # noqa: E501
SUMMARY = "A café’s bridge & its road will be mended"


def page(n, summary=f"{SUMMARY} in town {{n}}", text=ENGLISH, paragraphs=4, site="news.example"):
    body = "".join(f"<p>{text.format(n=n, i=i)}</p>" for i in range(paragraphs))
    return f"""<!doctype html><html><head><meta charset="utf-8">
    <link rel="canonical" href="https://www.{site}/{n}"><meta name="description" content="">
    <META PROPERTY="OG:Description" content="{summary.format(n=n).replace("&", "&amp;")}"></head>
    <body><nav><a href="/">Home</a></nav><article>{body}</article></body></html>""".encode()


PAGES = [
    page(0),
    page(0, site="mirror.example"),
    page(1, summary=""),
    page(2, summary="The council voted on Monday to […]"),
    page(3, text=FRENCH),
    page(4, paragraphs=1),
    *(page(n, summary="All the news from your town") for n in (5, 6, 7)),
    page(8) + b" " * 5_000_000,
    b"\x00\x01 no page",
    page(9),
]
REPORT = """12 pages: 2 pairs; 3 dropped: site-wide slogan; 1 dropped: duplicate;
1 dropped: no summary; 1 dropped: summary cut off; 1 dropped: another language;
1 dropped: too short; 1 dropped: oversized; 1 dropped: broken"""


def warc(pages, zipped):
    writer = WARCWriter(out := io.BytesIO(), gzip=zipped)
    writer.write_record(writer.create_warcinfo_record("x", {}))
    for html in pages:
        http = StatusAndHeaders("200 OK", [("Content-Type", "text/html")], protocol="HTTP/1.1")
        entry = ("https://cdn.example/a", "response", io.BytesIO(html), len(html))
        writer.write_record(writer.create_warc_record(*entry, http_headers=http))
    return out.getvalue()


@pytest.fixture
def extract(cli, tmp_path):
    def run(files, *options):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)
        out = tmp_path / "out.jsonl"
        done = cli(
            "extract", *map(tmp_path.joinpath, files), "--out", out, *(options or ["--workers=1"])
        )
        return list(map(json.loads, out.read_text("utf-8").splitlines())), done

    return run


def test_files_and_archives_give_the_same_records_and_counts(extract):
    records, done = extract({f"{n}.HTML.gz": gzip.compress(html) for n, html in enumerate(PAGES)})
    assert done.out.split() == REPORT.replace(";", "").split()
    assert {key: value for key, value in records[1].items() if key != "id"} == {
        "article": "\n".join(ENGLISH.format(n=9, i=i) for i in range(4)),
        "summary": f"{SUMMARY} in town 9",
        "style": "long",
        "source": "news.example",
        "url": "https://www.news.example/9",
    }
    for name, workers in ("a.warc", 1), ("a.warc.gz", 2):
        found, again = extract({name: warc(PAGES, name.endswith("gz"))}, f"--workers={workers}")
        assert (found, again.out) == (records, done.out)


def test_beam_gives_the_same_records_and_counts(extract, tmp_path):
    files = {
        "a.warc.gz": warc(PAGES[:7], True),
        "b.html": PAGES[7],
        "c.warc": warc(PAGES[8:], False),
    }
    (ours, done), (theirs, again) = extract(files), extract(files, "--beam=runner=FnApiRunner")
    assert len(ours) == 2 and (theirs, again.out) == (ours, done.out)
    assert sorted(file.name for file in tmp_path.iterdir()) == [*files, "out.jsonl"]


@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz"])
def test_a_cut_archive_loses_only_its_end(extract, name):
    cut = warc([page(0), page(1)], name.endswith("gz"))[:-60]
    records, done = extract({name: cut, "b.warc": b"junk\n" * 9, "c.html": page(2)})
    assert [record["url"][-1] for record in records] == ["0", "2"]
    assert "2  dropped: broken" in done.out and name in done.err


def test_a_stopped_job_goes_on(extract, monkeypatch):
    files, examine, seen = {"a.warc": warc(map(page, range(40)), False)}, extraction.examine, []

    def stop_once(found, language):
        seen.append(found)
        if len(seen) == 35:
            raise SystemExit
        return examine(found, language)

    monkeypatch.setattr(extraction, "examine", stop_once)
    with pytest.raises(SystemExit):
        extract(files)
    records, done = extract(files)
    assert "resuming after 32 pages" in done.err and len(seen) == 35 + 8
    assert [record["url"].rpartition("/")[2] for record in records] == list(map(str, range(40)))


def test_summarize_takes_a_page(cli, tmp_path):
    (tmp_path / "a.html").write_bytes(page(1))
    done = cli("summarize", tmp_path / "a.html", "--model", "lead-1")
    assert done.out.strip() == ENGLISH.format(n=1, i=0)


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ("none --out o.jsonl", "none: no such file"),
        (". --out o.jsonl --language english", "unknown language"),
        ("a.html --out a.html", "ends in .jsonl"),
        ("a.html --out o.jsonl --beam project=mine", "name a runner"),
        ("a.html --out o.jsonl --beam runner=Sprinter", "Sprinter"),
    ],
)
def test_bad_arguments_are_named(cli, tmp_path, monkeypatch, argv, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.html").write_bytes(page(1))
    assert message in cli("extract", *argv.split(), fails=True)


@pytest.mark.parametrize(
    "change",
    [
        lambda html: html,
        lambda html: html.replace('"body article__body"', '"paywall article__body"', 1),
        lambda html: html.replace('<div class="body__inner">', "<div>"),
        lambda html: html.replace('class="body article__body"', 'itemprop="articleBody"'),
        lambda html: html.replace("article>", "section>"),
    ],
)
def test_a_body_in_two_blocks_is_read_whole(cases, change):
    html = change((cases / "two-blocks.html").read_text())
    assert parse_page(html, "page").article.split("\n") == re.findall("<p>(.*?)</p>", html)
