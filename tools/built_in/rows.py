"""The rows that the built-in models learn from, by source."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mgel_tf.data.examples import Examples
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.splits import Split
from mgel_tf.models.classifier import Classifier
from mgel_tf.models.registry import load_config
from mgel_tf.training.run import IN_MEMORY
from mgel_tf.workflows import training
from tools.built_in import derived, model_labelled, pseudo_labels
from tools.built_in.label_maps import JIGSAW, MENTIONS, TWEETS, joined, read_corpora, read_corpus
from tools.built_in.passages import MOST_BYTES, marked, passages, sentences_of
from tools.built_in.reserved import reserved_fingerprints
from tools.sampling import sample

WRITTEN, LABELLED = "written", "labelled"
LONG, SHORT = "jigsaw_long", "jigsaw_short"  # whole comments, with their raters' labels alone
Sources = dict[str, Examples]
_VALIDATION_ROWS = {  # at most; scoring them costs as much as a tenth of the training
    **{JIGSAW: 6000, "dynahate": 500, "hatemoji": 600, "conda": 2700, "convabuse": 900},
    **{"cad": 1500, "goemotions": 1500, MENTIONS: 300},
}


class Rows(NamedTuple):
    whole: Examples  # the texts as their sources have them
    sources: Sources  # to train on
    validation: Sources

    @property
    def seen(self) -> np.ndarray:
        """The sorted fingerprints of all that any member has learned from."""
        return np.unique(self.whole.fingerprints)


def read_rows(options: ReadOptions, reserve: Sequence[str] = ()) -> Rows:
    """`reserve` names files of further texts that must not be trained on."""
    reserved = reserved_fingerprints(options, JIGSAW, reserve)
    corpora = unreserved(read_corpora("train", options), reserved)
    sources, validation = with_model_labels(corpora)
    reserved = np.append(reserved, joined(validation.values()).coarse_fingerprints)
    sources = unreserved(with_derived(completed(unreserved(sources, reserved))), reserved)
    news = sources[sentences_of("toxic_spans")]
    sources["marked"] = marked(news, options)
    sources[sentences_of("toxic_spans")] = news.take(
        ~np.isin(news.fingerprints, sources["marked"].fingerprints)
    )
    long = np.array([len(text) > MOST_BYTES for text in corpora[JIGSAW].texts])
    public = read_corpora("validation", options)
    for name, most in _VALIDATION_ROWS.items():
        some = public[name].take(sample(len(public[name]), most))
        validation[name] = pseudo_labels.with_hate_toxic(some)
    validation["mentions"] = derived.mentions(public[MENTIONS])
    sources |= unreserved({TWEETS: _tweets(options)}, reserved)
    whole = joined([*corpora.values(), sources[WRITTEN], sources[TWEETS]])
    jigsaw = {LONG: corpora[JIGSAW].take(long), SHORT: corpora[JIGSAW].take(~long)}
    return Rows(whole, sources | jigsaw, validation)


def _tweets(options: ReadOptions) -> Examples:
    """They have the language model's labels alone."""
    tweets = read_corpus(TWEETS, "train", options)
    return pseudo_labels.with_model_labels(tweets, model_labelled.labels_by_key())


def unreserved(sources: Mapping[str, Examples], reserved: np.ndarray) -> Sources:
    return {n: own.take(~np.isin(own.coarse_fingerprints, reserved)) for n, own in sources.items()}


def with_model_labels(corpora: Mapping[str, Examples]) -> tuple[Sources, Sources]:
    """The corpora's short texts, and the validation rows of the language model's two sources."""
    labels, found, parts = model_labelled.labels_by_key(), {}, []
    for name, rows in passages(corpora).items():
        known = np.array([model_labelled.key(text) in labels for text in rows.texts], bool)
        parts.append(pseudo_labels.with_model_labels(rows.take(known), labels))
        found[name] = pseudo_labels.with_hate_toxic(rows.take(~known))
    labelled = joined(parts)
    held = labelled.coarse_fingerprints % 16 == 0
    found |= {LABELLED: labelled.take(~held), WRITTEN: model_labelled.written("train")}
    validation = {LABELLED: labelled.take(held), WRITTEN: model_labelled.written("validation")}
    return found, validation


def completed(sources: Mapping[str, Examples]) -> Sources:
    """With the labels of an NBLR that has learned the rows whose labels are all known."""
    split = Split.whole(joined(sources[name] for name in (JIGSAW, LABELLED, WRITTEN)).hard())
    config = load_config("nblr", {"ngrams.max_features": 200_000, "nblr.max_iterations": 60})
    teacher = Classifier(training.fit(training.untrained(config, split), split, IN_MEMORY)).predict
    return {n: pseudo_labels.with_teachers_labels(own, teacher) for n, own in sources.items()}


def with_derived(sources: Mapping[str, Examples]) -> Sources:
    written, identities = sources[WRITTEN], derived.identities_in(list(sources["dynahate"].texts))
    everyday = joined([sources["goemotions"], sources["xpersona"]])
    civil = joined([everyday, sources[sentences_of(JIGSAW)].take(np.arange(30_000))])
    return {
        **sources,
        "mentions": derived.mentions(joined([sources[MENTIONS], written])),
        "swapped": derived.swapped(joined([written, sources[MENTIONS]]), identities, copies=3),
        "described": derived.described(joined([written, everyday]), identities, copies=3),
        "addressed": derived.addressed(sources[sentences_of(JIGSAW)]),
        "fragments": derived.fragments(joined([sources[JIGSAW], everyday])),
        "written_sentences": derived.sentences(written),
        "among_civil": derived.among_civil(joined([written, sources[LABELLED]]), civil),
    }
