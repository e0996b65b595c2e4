"""What `/metrics` tells Prometheus. None of it comes from a caller's own words."""

from collections.abc import Callable, Sequence

import prometheus_client as prometheus

from mgel_tf.moderation.policy import ACTIONS, Decision

_SCORES = (0.01, 0.05, *(tenth / 10 for tenth in range(1, 10)), 0.95, 0.99, 1.0)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, by: str, *known: str) -> prometheus.Counter:
            made = prometheus.Counter(name, meaning, [by], registry=registry)
            for value in known:  # an alert on a rate needs the series before its first event
                made.labels(value)
            return made

        self.seconds = prometheus.Histogram(
            "mgel_request_seconds", "Time to answer", ["route", "status"], registry=registry
        )
        self._scores = prometheus.Histogram(
            "mgel_score", "Each text's score", ["label"], buckets=_SCORES, registry=registry
        )
        self._actions = counter("mgel_actions", "Texts, by their action", "action", *ACTIONS)
        self.reloads = counter("mgel_reloads", "SIGHUPs", "result", "done", "failed")
        self.left_out = counter("mgel_left_out", "Attributes asked for and not scored", "attribute")
        # The identifier's own codes, so at most some 140 series.
        self.unserved = counter("mgel_unserved", "Texts in a language not served", "language")
        self._model = prometheus.Info("mgel_model", "The model that answers", registry=registry)
        self._waiting = prometheus.Gauge("mgel_waiting", "Requests in a queue", registry=registry)

    def describe(
        self, name: str, version: str, labels: Sequence[str], waiting: Callable[[], int]
    ) -> None:
        self._model.info({"model": name, "version": version})
        self._waiting.set_function(waiting)
        for label in labels:
            self._scores.labels(label)

    def count(self, labels: Sequence[str], decisions: Sequence[Decision]) -> None:
        histograms = list(map(self._scores.labels, labels))
        for decision in decisions:
            self._actions.labels(decision.action).inc()
            for histogram, score in zip(histograms, decision.scores.tolist(), strict=True):
                histogram.observe(score)

    def exposition(self) -> tuple[bytes, str]:
        """The text, and its content type."""
        return prometheus.generate_latest(self._registry), prometheus.CONTENT_TYPE_LATEST
