"""The members of `multilingual`."""

from mgel_tf.saving.artifact import Artifact
from mgel_tf.training.run import Run
from tools.built_in import distilling
from tools.built_in.label_maps import HATE, JIGSAW, TOXICITY
from tools.built_in.members import FIRST_STAGE, Members, Standards
from tools.built_in.mixes import mixed
from tools.built_in.multilingual import mixes
from tools.built_in.multilingual.label_maps import LABEL_MAPS
from tools.built_in.multilingual.rows import QUIET
from tools.built_in.rows import LABELLED, WRITTEN


class MultilingualMembers(Members):
    standards = Standards(
        guarded=((HATE, "gahd"), *((TOXICITY, name) for name in (WRITTEN, JIGSAW, *LABEL_MAPS))),
        votes={WRITTEN: 8, JIGSAW: 2},  # NBLR knows the others' own words, and users' it will not
        fine=(WRITTEN, LABELLED, "dynahate", "gahd"),
        quiet=("mentions", QUIET),
        false_alarms={"multilingual": 0.06},
    )

    def _train(self, name: str, run: Run) -> Artifact:
        sources = self.rows.sources
        if name == "nblr":
            return self._fit(name, distilling.dressed(mixes.weighted(sources)), run)
        if name == FIRST_STAGE:
            return self._fit("subword", distilling.dressed(mixed(mixes.SUBWORD, sources)), run)
        rows = distilling.dressed(mixed(mixes.SECOND_STAGE, sources))
        return self._go_on(self.trained(FIRST_STAGE), rows, run)
