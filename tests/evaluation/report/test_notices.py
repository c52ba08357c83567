import logging

from bs4 import BeautifulSoup


def notices_in(file):
    page = BeautifulSoup(file.read_text("utf-8"), "html.parser")
    return [element.text for element in page.select("#notices .notice")]


def test_the_report_shows_the_notices_of_its_own_evaluation(cli, jsonl, tmp_path):
    rows = [{"article": "Rain fell. The port shut.", "summary": s} for s in ("Rain fell.", "Shut.")]
    pairs, empty = jsonl("pairs.jsonl", rows), jsonl("x.jsonl", [{"summary": ""}, rows[1]])
    argv = ["evaluate", "--references", pairs, "--report", (report := tmp_path / "report.html")]
    err = cli(*argv, "--predictions", f"<b>={empty}", pairs).err
    printed = [x.removeprefix("notice: ") for x in err.splitlines() if x.startswith("notice: ")]
    assert len(printed) == 2 and printed[0].startswith("<b>: 1 empty")
    assert notices_in(report) == printed
    assert len(logging.getLogger("catjax").handlers) == 1

    cli(*argv, "--predictions", "lead-2")
    assert notices_in(report) == []
