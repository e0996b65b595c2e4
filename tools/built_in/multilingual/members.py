"""The members of `multilingual`."""

from mgel_tf.saving.artifact import Artifact
from mgel_tf.training.run import Run
from tools.built_in import distilling
from tools.built_in.label_maps import HATE, JIGSAW, TOXICITY
from tools.built_in.members import Members, Standards
from tools.built_in.mixes import mixed
from tools.built_in.multilingual import mixes
from tools.built_in.multilingual.label_maps import LABEL_MAPS
from tools.built_in.multilingual.rows import QUIET
from tools.built_in.rows import LABELLED, WRITTEN


class MultilingualMembers(Members):
    standards = Standards(
        guarded=((HATE, "gahd"), *((TOXICITY, name) for name in (WRITTEN, JIGSAW, *LABEL_MAPS))),
        fine=(WRITTEN, LABELLED, "dynahate", "gahd"),
        quiet=("mentions", QUIET),
        false_alarms={"multilingual": 0.06},
    )

    def _train(self, name: str, run: Run) -> Artifact:
        sources = self.rows.sources
        rows = mixes.weighted(sources) if name == "nblr" else mixed(mixes.SUBWORD, sources)
        return self._fit(name, distilling.dressed(rows), run)
