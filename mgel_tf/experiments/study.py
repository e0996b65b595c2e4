"""What runs build on, made once for all of them: encoders, members, teachers and first stages."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from mgel_tf.config.sections import Config
from mgel_tf.config.settings import values_of
from mgel_tf.experiments.parts import Parts
from mgel_tf.experiments.rows import Row, first_stage_of, teacher_of
from mgel_tf.experiments.runner import Job, Teaching, trained
from mgel_tf.models.bert.config import BertConfig
from mgel_tf.models.mgel.config import MgelConfig, SavedMember
from mgel_tf.training.run import Run, run_id

if TYPE_CHECKING:
    from mgel_tf.data.streams import RawText

_TUNING_KEYS = {"dropout", "pooling", "detectors", "tuned_layers", "token_windows", "softmax"}


@dataclass(frozen=True)
class Study:
    """
    Attributes:
        text: what new enhanced BERTs are pretrained on, in place of each run's training rows.
    """

    output: Path
    where: Run
    text: "RawText | None" = None

    def job(self, row: Row, config: Config, parts: Parts) -> Job:
        """One of the row's runs, with all that it builds on ready."""
        teaching = first_stage = None
        if first := first_stage_of(row):
            first_stage = trained(self.job(first, config.handed_to(first.config), parts))
        if teacher := teacher_of(row.setting):
            own = self.job(teacher, config.handed_to(teacher.config), parts)
            teaching = Teaching(trained(own), row.setting.spliced)
        if isinstance(config, MgelConfig) and row.setting.share_members:
            members = {name: self._member(row, config, name, parts) for name in config.members}
            config = replace(config, members=members)
        config = self._pretrained(config)
        return Job(row.name, config, parts, self.output, self.where, teaching, first_stage)

    def _member(self, row: Row, ensemble: MgelConfig, name: str, parts: Parts) -> SavedMember:
        member = ensemble.members[name]
        if isinstance(member, SavedMember):
            return member
        config = self._pretrained(ensemble.handed_to(member))
        job = Job(f"{row.name}_{name}", config, parts, self.output, self.where)
        return SavedMember(str(trained(job) / "model"))

    def _pretrained(self, config: Config) -> Config:
        if isinstance(config, MgelConfig):
            members = {name: self._pretrained(own) for name, own in config.members.items()}
            return replace(config, members=members)
        if not (self.text and isinstance(config, BertConfig) and _is_new_encoder(config)):
            return config
        from mgel_tf.models.bert.pretraining import pretrain_and_save
        from mgel_tf.saving import encoder_folder

        folder = str(self.output / "encoders" / _encoder_name(config, self.text))
        if not encoder_folder.exists(folder):
            run = replace(self.where, folder=f"{folder}.training")
            shared = BertConfig(config.kind, windows=config.windows, pretraining=config.pretraining)
            pretrain_and_save(replace(shared, encoder=config.encoder), self.text, None, run, folder)
        return replace(config, encoder=replace(config.encoder, start=folder))


def _is_new_encoder(config: BertConfig) -> bool:
    is_enhanced = config.kind == "enhanced_bert" and config.pretraining.steps > 0
    return is_enhanced and not config.encoder.start


def _encoder_name(config: BertConfig, text: "RawText") -> str:
    """Configs that differ only in how they are fine-tuned have one encoder."""
    shape = {k: v for k, v in values_of(config.encoder).items() if k not in _TUNING_KEYS}
    sample = text.sample(config.pretraining.sample, 0)
    facts = shape, values_of(config.pretraining), config.windows.size, text.facts()
    return f"{config.encoder.granularity}-{run_id(*facts, [own.hex() for own in sample])}"
