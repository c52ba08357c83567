"""The HTTP API, with the release's tiny CaT, on loopback."""

import dataclasses
import gc
import http.client
import json
import logging
import os
import pathlib
import signal
import socket
import subprocess
import sys
import threading
import time
import types
from concurrent import futures

import jax
import pytest
from prometheus_client.parser import text_string_to_metric_families

import catjax
from catjax.decoding.search import scheduler
from catjax.serving.routes import MAX_BODY
from catjax.serving.service import Service

RELEASE = pathlib.Path(__file__).parents[1] / "release/4df2e10"
MODEL = RELEASE / "models/cat"
ARTICLES = [json.loads(x)["article"] for x in (RELEASE / "pairs.jsonl").read_text().splitlines()]
TOKEN = "0123456789abcdef"


def send(port, route, body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    body = json.dumps(body) if isinstance(body, dict) else body
    headers = {"Content-Type": "application/json"} | headers
    connection.request("GET" if body is None else "POST", route, body, headers)
    return connection


def answer(connection):
    response = connection.getresponse()
    text = response.read().decode()
    connection.close()
    return response.status, json.loads(text) if "json" in response.headers["Content-Type"] else text


def call(*args, **headers):
    return answer(send(*args, **headers))


def wait_for(port, **counts):
    deadline = time.monotonic() + 60
    while not counts.items() <= (health := call(port, "/health")[1]).items():
        assert time.monotonic() < deadline, health
        time.sleep(0.01)


def scrape(port):
    """Returns each sample's value by its name and its labels' values, as Prometheus reads them."""
    families = text_string_to_metric_families(call(port, "/metrics")[1])
    samples = (sample for family in families for sample in family.samples)
    return {
        " ".join([s.name.removeprefix("catjax_"), *s.labels.values()]): s.value for s in samples
    }


def alone(model, article, **options):
    (summary,) = model.decode(article, **{"checker": "overlap"} | options)
    line = json.loads(json.dumps({"id": "1", **dataclasses.asdict(summary)}))
    return 200, line | {"score": pytest.approx(summary.score, abs=1e-4)}


@pytest.fixture(scope="module")
def port(serving):
    with serving(catjax.load(MODEL)) as port:
        yield port


@pytest.fixture
def two_workers(monkeypatch):
    """A small model has only one on a machine with two cores."""
    monkeypatch.setattr(os, "cpu_count", lambda: 8)


@pytest.fixture
def gate(monkeypatch, two_workers):
    """While it is closed, every search stands still, but sees new and abandoned jobs."""
    opened, advance = threading.Event(), scheduler.Batch.advance

    def held(self, more_waiting, steps):
        return advance(self, more_waiting, steps if opened.wait(0.01) else 0)

    monkeypatch.setattr(scheduler.Batch, "advance", held)
    yield opened
    opened.set()


def test_requests_share_batches_and_each_gets_its_own_answer(port, gate):
    options = [{}, {"style": "long"}, {"required": ["million"], "beta": 9}, {"min_length": 12}]
    bodies = [{"article": text, **options[n % 4]} for n, text in enumerate(ARTICLES[:12])]
    with futures.ThreadPoolExecutor(12) as clients:
        found = clients.map(lambda body: call(port, "/summarize", body), bodies)
        wait_for(port, requests=12)
        gate.set()
        found = list(found)
    model = catjax.load(MODEL)
    assert found == [alone(model, **body) for body in bodies]
    assert len({line["summary"] for _, line in found}) > 6


def test_a_request_joins_a_batch_that_is_running(gate):
    model = catjax.load(MODEL)
    with model.generator.searcher.shared(4, 1) as shared, futures.ThreadPoolExecutor() as threads:

        def rows_become(count):
            deadline = time.monotonic() + 60
            while shared.busy_rows != count:
                assert time.monotonic() < deadline
                time.sleep(0.01)

        # Two workers fill a batch each. The second has room left, which the latecomer takes.
        try:
            first = threads.submit(model.summarize, ARTICLES[:6], raw=True)
            rows_become(6)
            late = threads.submit(model.summarize, ARTICLES[6], raw=True)
            rows_become(7)
        finally:
            gate.set()
        found = [*first.result(), late.result()]
    assert found == catjax.load(MODEL).summarize(ARTICLES[:7], batch_size=1, raw=True)


def test_an_order_is_checked_as_in_python(port):
    article, options = f"\r\n {ARTICLES[0]}", {"required": "million", "check": True}
    expected = alone(catjax.load(MODEL), article, **options, checker="overlap")
    assert call(port, "/summarize", {"article": article, **options}) == expected
    assert "million" in expected[1]["summary"] and expected[1]["sentences"]


def test_check_gives_the_line_of_the_command(port, cli, jsonl, cases):
    body = {"id": "a", "article": f" 🙂\r\n{(cases / 'pier.txt').read_text()}"}
    body["summary"] = "The council voted to close the pier. <n> Repairs will take five months."
    flags = "--checker", "overlap", "--threshold", 0.7, "--output", "-"
    line = json.loads(cli("check", "--articles", jsonl("in.jsonl", [body]), *flags).out)
    assert call(port, "/check", body | {"threshold": 0.7}) == (200, line)
    assert [sentence["supported"] for sentence in line["sentences"]] == [False, True]


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ({"article": " "}, 422, "the article is empty"),
        ({"article": "<html><script>a</script></html>"}, 422, "no text was found"),
        ({"article": ["a"]}, 422, "article: Input should be a valid string"),
        ({"article": "a \ud83d"}, 422, "article"),
        ({"beam": 0}, 422, "beam: Input should be greater"),
        ({"beam": "2"}, 422, "beam: Input should be a valid integer"),
        ({"beta": float("nan")}, 422, "beta: Input should be a finite"),
        ({"n_best": 9}, 422, "n_best 9 is more than beam"),
        ({"banned": ["!"]}, 422, "cannot ban '!'"),
        ({"keywords": [f"word {n} " * 100 for n in range(99)]}, 422, "keywords may hold at most"),
        ({"banned": "Aa," * 400}, 422, "banned: "),
        ({"max_copy_words": 10**10}, 422, "at most 256"),
        ({"constraints": {"os:system": 1}}, 422, "unknown"),
        ({"summary_words": 5}, 422, "length"),
        ({"output": "out.txt"}, 422, "unknown option 'output'"),
        ({"check": True, "checker": str(MODEL)}, 422, "this server has only"),
        ("{", 422, "the body is not JSON"),
        ("[]", 422, "must be a JSON object"),
        ("[" * 200_000, 400, "error parsing the body"),
        ({"article": "a" * MAX_BODY}, 413, "at most 1,000,000 bytes"),
        ([b" " * (MAX_BODY // 2)] * 3, 413, "at most 1,000,000 bytes"),  # It is sent in chunks.
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_bad_request_gets_its_status_and_its_cause(port, body, status, message):
    body = {"article": "Rain fell."} | body if isinstance(body, dict) else body
    found, line = call(port, "/summarize", body)
    assert found == status and message in line["error"]


def test_a_client_that_leaves_frees_its_row_and_its_place_in_a_full_queue(serving, gate):
    with serving(catjax.load(MODEL), queue=2) as port:
        leaving, staying = (send(port, "/summarize", {"article": a}) for a in ARTICLES[:2])
        wait_for(port, requests=2, rows=2)
        status, line = call(port, "/summarize", {"article": ARTICLES[2]})
        assert status == 503 and "queue is full" in line["error"]
        leaving.close()
        wait_for(port, requests=1, rows=1)
        gate.set()
        assert answer(staying) == call(port, "/summarize", {"article": ARTICLES[1]})


def test_metrics_count_requests_rows_and_compilations(serving, gate):
    with serving(catjax.load(MODEL), rows=1) as port:
        assert scrape(port)["compilations_total"] == 0
        sent = [
            send(port, "/summarize", {"article": a, "no_repeat_ngram": 6}) for a in ARTICLES[:5]
        ]
        gauges, deadline = ("requests_in_progress", "busy_rows", "queue_depth"), time.time() + 60
        while list(map(scrape(port).get, gauges)) != [5, 2, 3]:  # Two workers have a row each.
            assert time.time() < deadline
            time.sleep(0.01)
        gate.set()
        lines = [answer(connection)[1] for connection in sent]
        call(port, "/summarize", {"article": ""})
        call(port, "/no/such/page")
        found = scrape(port)
    assert list(map(found.get, gauges)) == [0, 0, 0]
    statuses = "/summarize 200", "/summarize 422", "other 404"
    assert [found[f"requests_total {status}"] for status in statuses] == [5, 1, 1]
    assert found["request_duration_seconds_count /summarize"] == 6
    assert found["compilations_total"] > 0 and found["compilation_seconds_total"] > 0
    assert found["sentences_total"] == sum(len(x["summary"].splitlines()) for x in lines)


def test_metrics_count_replaced_sentences(serving, miswriting):
    body = {"article": "The port of Varn shut. Repairs will cost 4 million euros.", "sentences": 2}
    with serving(catjax.load("lead-2")) as port:
        assert "4 million" in call(port, "/summarize", body)[1]["summary"]
        assert "9 million" in call(port, "/summarize", body | {"raw": True})[1]["summary"]
        found = scrape(port)
    assert (found["sentences_total"], found["replaced_sentences_total"]) == (4, 1)


def test_health_fails_while_the_search_is_stuck(serving, monkeypatch):
    released, advance = threading.Event(), scheduler.Batch.advance
    monkeypatch.setattr(scheduler.Batch, "advance", lambda *x: released.wait() and advance(*x))
    with serving(catjax.load(MODEL), stall_seconds=0) as port:
        assert call(port, "/health")[0] == 200  # An idle server is healthy.
        stuck = send(port, "/summarize", {"article": ARTICLES[0]})
        try:
            wait_for(port, status="stalled", rows=1)
            assert call(port, "/health")[0] == 503
        finally:
            released.set()
        assert answer(stuck)[0] == call(port, "/health")[0] == 200


def test_a_long_search_that_advances_is_no_stall(gate, monkeypatch):
    model, clock = catjax.load(MODEL), types.SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(scheduler, "time", clock)
    with model.generator.searcher.shared(1, 1) as shared, futures.ThreadPoolExecutor() as threads:
        threads.submit(model.summarize, ARTICLES[0], raw=True)
        try:
            deadline = time.monotonic() + 60
            while not shared.busy_rows:
                assert time.monotonic() < deadline
                time.sleep(0.01)
            clock.monotonic = lambda: 1000
            while shared.stalled_seconds:
                assert time.monotonic() < deadline
                time.sleep(0.01)
            assert shared.busy_rows == 1
        finally:
            gate.set()


def test_each_request_is_logged_once_with_its_id_and_without_its_text(serving, monkeypatch):
    lines, logger = [], logging.Logger("requests")
    monkeypatch.setattr(logger, "handle", lambda record: lines.append(record.getMessage()))
    monkeypatch.setattr("catjax.serving.access_log.log", logger)
    monkeypatch.setattr(Service, "names", lambda self, body: {}[body.article])
    body = {"article": "The secret is out."}
    requests = [
        ("/summarize", body, {"X-Request-ID": "from-the-proxy"}),
        ("/summarize?secret", body | {"secret": 1}, {"X-Request-ID": "a secret"}),
        ("/secret", None, {}),
        ("/health", None, {"Host": "secret.example"}),
        ("/names", body, {}),
    ]
    with serving(catjax.load("lead-1")) as port:
        sent = [
            send(port, route, body, **headers).getresponse() for route, body, headers in requests
        ]
        assert sent[-1].headers["X-Request-ID"] in json.load(sent[-1])["error"]
    assert len(lines) == 5 and "secret" not in "".join(lines)
    by_id = {line["request_id"]: line for line in map(json.loads, lines)}
    found = [by_id[response.headers["X-Request-ID"]] for response in sent]
    assert [x["status"] for x in found] == [x.status for x in sent] == [200, 422, 404, 400, 500]
    first = {"request_id": "from-the-proxy", "method": "POST", "route": "/summarize"}
    assert found[0].items() >= (first | {"request_bytes": len(json.dumps(body))}).items()
    assert found[-1]["exception"] == "KeyError" and "<lambda>" in found[-1]["stack"][-1]


def test_html_is_read_as_the_command_reads_a_saved_page(serving, cli, cases):
    page = cases / "two-blocks.html"
    expected = json.loads(cli("summarize", "--model", "lead-4", page, "--output", "-").out)
    with serving(catjax.load("lead-4")) as port:
        body = {"article": page.read_text()}
        _, line = call(port, "/summarize", body | {"check": True})
        assert line["summary"] == expected["summary"] and "Traders" in line["summary"]
        _, checked = call(port, "/check", body | {"summary": line["summary"]})
        for each in line, checked:
            last = each["sentences"][-1]
            assert [each["article"][a:b] for a, b in last["evidence"]] == [last["text"]]
        for given, text in ("<p>Rain &amp; fog.</p>", "Rain & fog."), ("A <p> tag.", "A <p> tag."):
            assert call(port, "/summarize", {"article": given})[1]["summary"] == text


def test_check_reports_the_requirements_that_a_summary_misses(port):
    body = {
        "article": "Jo Reed shut the port of Varn. Rain fell.",
        "summary": "Reed shut the port.",
    }
    _, line = call(port, "/check", body | {"required": "port", "banned": ["Varn"], "sentences": 1})
    assert line["keywords_missing"] == line["unmet"] == line["banned_found"] == []
    _, line = call(port, "/check", body | {"required": "Varn", "banned": "Jo Reed", "max_words": 3})
    assert (line["keywords_missing"], line["banned_found"]) == (["Varn"], ["Reed"])
    assert line["unmet"] == ["banned", "max_words"]
    assert call(port, "/check", body | {"banned": "!"})[0] == 422


def test_old_programs_are_freed_and_no_request_is_refused(serving, gate):
    def executables():
        gc.collect()
        return len(jax.devices()[0].client.live_executables())

    def summarize(**options):
        return send(port, "/summarize", {"article": ARTICLES[0], **options})

    model = catjax.load(MODEL)
    with serving(model, programs=1) as port:
        # The second request evicts the program of the first while that is running.
        first = summarize(no_repeat_ngram=7)
        wait_for(port, rows=1)
        second = summarize(no_repeat_ngram=8)
        wait_for(port, rows=2)
        gate.set()
        assert answer(first)[0] == answer(second)[0] == 200
        before = executables()
        assert answer(summarize(no_repeat_ngram=9))[0] == 200
        assert executables() == before


def test_requests_with_other_length_limits_share_a_program(port):
    body = {"article": ARTICLES[0], "min_length": 0, "raw": True}
    call(port, "/summarize", body | {"max_length": 3})
    compiled = set(jax.devices()[0].client.live_executables())
    found = [call(port, "/summarize", body | {"max_length": n})[1] for n in range(1, 9)]
    assert set(jax.devices()[0].client.live_executables()) <= compiled
    assert len({line["summary"] for line in found}) > 4
    assert all(len(line["summary"].split()) <= n for n, line in enumerate(found, 1))


@pytest.mark.usefixtures("two_workers")
def test_batches_keep_within_the_free_memory(monkeypatch):
    opened, start = [], scheduler.Batch.__init__
    monkeypatch.setattr(
        scheduler.footprint.Footprint, "of", lambda self, rows: rows * self.plan.beam
    )
    monkeypatch.setattr(scheduler.footprint, "usable", lambda device: 2 * 5)  # For two workers.
    monkeypatch.setattr(scheduler.Batch, "__init__", lambda *x: opened.append(x[-1]) or start(*x))
    model = catjax.load(MODEL)
    with model.generator.searcher.shared(8, 2):
        assert all(model.summarize(ARTICLES[:6]))
        with pytest.raises(catjax.CatjaxError, match="Lower --beam"):
            model.summarize(ARTICLES[0], beam=11)
    assert max(opened) == 2  # Its beam is 2.


def test_a_body_that_stalls_is_refused(port, monkeypatch):
    monkeypatch.setattr("catjax.io.web._BODY_SECONDS", 0.05)
    assert call(port, "/check", b"{", **{"Content-Length": 9})[0] == 408


def test_other_sites_cannot_use_a_server_without_a_token(port):
    body = {"article": "Rain fell.", "summary": "Rain fell."}
    assert call(port, "/check", body, Host="news.example")[0] == 400
    assert call(port, "/check", body, **{"Content-Type": "text/plain"})[0] == 422


def test_a_token_guards_all_but_the_page_and_the_health(serving):
    with serving(catjax.load("lead-1"), token=TOKEN) as port:
        for route in ("/summarize", "/check", "/names"):
            for headers in {}, {"Authorization": f"Bearer {TOKEN}é"}:
                assert call(port, route, {"article": "a"}, **headers)[0] == 401
        assert call(port, "/metrics")[0] == 401
        assert call(port, "/metrics", Authorization=f"Bearer {TOKEN}")[0] == 200
        _, line = call(port, "/summarize", {"article": "Ab. Cd."}, Authorization=f"Bearer {TOKEN}")
        assert line["summary"] == "Ab."
        assert [call(port, route)[0] for route in ("/", "/health", "/docs")] == [200] * 3
        schemas = call(port, "/openapi.json")[1]["components"]["schemas"]
    assert {"article", "beam", "banned", "check"} <= schemas["Summarize"]["properties"].keys()


def test_a_bad_address_is_refused_before_the_model_is_opened(cli, monkeypatch):
    monkeypatch.delenv("CATJAX_TOKEN", raising=False)
    command = "serve", "--model", "absent"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in cli(*command, "--port", taken.getsockname()[1], fails=True)
    monkeypatch.setattr(socket, "socket", None)  # No test may listen beyond loopback.
    assert "needs a token" in cli(*command, "--host", "0.0.0.0", fails=True)
    monkeypatch.setenv("CATJAX_TOKEN", "short")
    assert "at least 16" in cli(*command, fails=True)


def test_sigterm_finishes_what_was_accepted():
    command = "serve", "--model", "lead-1", "--checker", "overlap", "--port", "0"
    with subprocess.Popen(
        [sys.executable, "-m", "catjax", *command],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env={name: value for name, value in os.environ.items() if name != "CATJAX_TOKEN"},
    ) as server:
        try:
            port = int(server.stdout.readline().removeprefix("http://127.0.0.1:").strip("/\n"))
            body = b'{"article": "Rain fell. It stopped."}'
            accepted = send(
                port, "/summarize", b"", **{"Content-Length": len(body)}, Expect="100-continue"
            )
            assert accepted.sock.recv(100).startswith(b"HTTP/1.1 100")
            server.terminate()
            with pytest.raises(ConnectionError):  # It stops listening, and waits for the body.
                while True:
                    socket.create_connection(("127.0.0.1", port)).close()
                    time.sleep(0.02)
            accepted.send(body)
            assert answer(accepted)[1]["summary"] == "Rain fell."
            assert server.wait(60) == -signal.SIGTERM
            _, logged = server.stderr.read().splitlines()
            assert json.loads(logged)["route"] == "/summarize"
        finally:
            server.kill()
