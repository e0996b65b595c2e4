"""The rows that the built-in models learn from, by source."""

from collections.abc import Mapping

import numpy as np

from mgel_tf.data.examples import Examples
from mgel_tf.data.splits import Split
from mgel_tf.models.classifier import Classifier
from mgel_tf.models.registry import load_config
from mgel_tf.training.run import IN_MEMORY
from mgel_tf.workflows import training
from tools.built_in import derived, model_labelled, pseudo_labels
from tools.built_in.label_maps import JIGSAW, MENTIONS, joined
from tools.built_in.passages import passages, sentences_of

WRITTEN, LABELLED = "written", "labelled"
Sources = dict[str, Examples]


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
    return unreserved(found, joined(validation.values()).coarse_fingerprints), validation


def completed(sources: Mapping[str, Examples]) -> Sources:
    """With the labels of an NBLR that has learned the rows whose labels are all known."""
    split = Split.whole(joined(sources[name] for name in (JIGSAW, LABELLED, WRITTEN)))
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
        "fragments": derived.fragments(joined([sources[JIGSAW], everyday])),
        "written_sentences": derived.sentences(written),
        "among_civil": derived.among_civil(joined([written, sources[LABELLED]]), civil),
    }
