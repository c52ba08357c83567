"""The server's Prometheus metrics."""

import contextlib
import sys
from collections.abc import Iterator

import prometheus_client as prometheus

from catjax.data.outputs import Row
from catjax.text.sentences import sentence_spans

_SECONDS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 60, 120)
_COMPILED = "/jax/core/compile/backend_compile_duration"


class Metrics:
    """The metrics of one server, in a registry of their own. Its `Service` feeds the gauges."""

    def __init__(self) -> None:
        self.registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)

        def counter(name: str, about: str, *labels: str) -> prometheus.Counter:
            return prometheus.Counter(name, about, labels, "catjax", registry=registry)

        def gauge(name: str, about: str) -> prometheus.Gauge:
            return prometheus.Gauge(name, about, (), "catjax", registry=registry)

        self._requests = counter("requests", "Requests that have ended.", "route", "status")
        self._latency = prometheus.Histogram(
            "catjax_request_duration_seconds",
            "The time from a request's headers to its response.",
            ["route"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.in_progress = gauge("requests_in_progress", "Requests that count towards --queue.")
        self.queue_depth = gauge("queue_depth", "Searches that wait for a row of a batch.")
        self.busy_rows = gauge("busy_rows", "Rows of batches that are being searched.")
        self._compilations = counter("compilations", "Functions compiled or read from the cache.")
        self._compile_time = counter("compilation_seconds", "The time that compilations took.")
        self._sentences = counter("sentences", "Sentences in the summaries returned.")
        self._replaced = counter("replaced_sentences", "Those that replace a failed sentence.")

    def count_request(self, route: str, status: int, seconds: float) -> None:
        """Counts a request that has ended."""
        self._requests.labels(route, status).inc()
        self._latency.labels(route).observe(seconds)

    def count_summary(self, line: Row) -> None:
        """Counts the sentences of a summary's output line."""
        self._sentences.inc(len(sentence_spans(line["summary"])))
        self._replaced.inc(len(line["replaced"]))

    @contextlib.contextmanager
    def counting_compilations(self) -> Iterator[None]:
        """Counts XLA's compilations meanwhile. A server without a neural model has no JAX."""

        def count(event: str, duration_secs: float, **_: str | int) -> None:
            if event == _COMPILED:
                self._compilations.inc()
                self._compile_time.inc(duration_secs)

        with contextlib.ExitStack() as stack:
            if jax := sys.modules.get("jax"):
                jax.monitoring.register_event_duration_secs_listener(count)
                stack.callback(jax.monitoring.unregister_event_duration_listener, count)
            yield
