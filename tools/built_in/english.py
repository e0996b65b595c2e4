"""The members of `fast` and `accurate`."""

from dataclasses import replace

from mgel_tf.models.bert import learning as bert
from mgel_tf.networks.weights import PREFIX
from mgel_tf.saving.artifact import Artifact
from mgel_tf.training.run import Run
from mgel_tf.workflows import training
from tools.built_in import distilling, mixes
from tools.built_in.label_maps import HATE, JIGSAW, TOXICITY
from tools.built_in.members import FIRST_STAGE, Members, Standards
from tools.built_in.rows import LABELLED, WRITTEN
from tools.built_in.small_encoder import narrowed

_SECOND_STAGE = "subword_second"


class EnglishMembers(Members):
    standards = Standards(
        guarded=((TOXICITY, WRITTEN), (TOXICITY, LABELLED), (TOXICITY, JIGSAW), (HATE, "dynahate")),
        votes={WRITTEN: 2, JIGSAW: 2},
        fine=(WRITTEN, LABELLED, "dynahate", "hatemoji"),
        quiet=("mentions",),
        false_alarms={"fast": 0.045, "accurate": 0.045},
    )

    def _train(self, name: str, run: Run) -> Artifact:
        sources = self.rows.sources
        if name == "nblr":
            return self._fit(name, distilling.dressed(mixes.weighted(sources)), run)
        if name == FIRST_STAGE:
            rows = distilling.dressed(mixes.mixed(mixes.SUBWORD, sources))
            return self._fit("subword", rows, run)
        if name == _SECOND_STAGE:
            rows = distilling.dressed(mixes.mixed(mixes.SECOND_STAGE, sources))
            return self._go_on(self.trained(FIRST_STAGE), rows, run)
        if name == "subword":
            return _halfway(self.trained(FIRST_STAGE), self.trained(_SECOND_STAGE))
        config = self.config.members[name]
        split = self._split(distilling.dressed(mixes.mixed(mixes.SMALL, sources)))
        encoder = narrowed(self.config.members["subword"].encoder.start, config.encoder)
        arrays = bert.tuned(config, encoder, split, run)
        return replace(training.untrained(config, split), arrays=arrays)


def _halfway(first: Artifact, second: Artifact) -> Artifact:
    """The first stage is better on everyday comments, and the second on real ones."""
    weights = (name for name in first.arrays if name.startswith(PREFIX))
    means = {name: (first.arrays[name] + second.arrays[name]) / 2 for name in weights}
    return replace(first, arrays={**first.arrays, **means})
