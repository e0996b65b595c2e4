"""Audits a model: HateCheck by behaviour, false alarms by identity, and recall under disguise.

usage: mgel-tf audit [--model=NAME|DIR] [--format=table|json] [--report=HTML]
"""

import functools
import logging
import textwrap
from collections.abc import Sequence

from absl import flags

from mgel_tf import atomic
from mgel_tf.cli import options
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.errors import InputError
from mgel_tf.evaluation.audit_tables import Section, section
from mgel_tf.evaluation.audits import AUDITS, Subject
from mgel_tf.evaluation.report import page
from mgel_tf.formatting import aligned, to_json
from mgel_tf.models import loading

log = logging.getLogger(__name__)


def define(values: flags.FlagValues) -> None:
    options.define_model(values, quotes=False)
    flags.DEFINE_enum("format", "table", ["table", "json"], "how to print the figures", values)
    flags.DEFINE_string("report", None, "an HTML file for the figures", values)
    options.define_data_dir(values)


def run(values: flags.FlagValues, arguments: Sequence[str]) -> None:
    options.require(values, arguments)
    report = options.output_file(values.report, None) if values.report else None
    artifact = loading.read(values.model)
    model = functools.cache(lambda: loading.build(artifact))  # once a corpus has been found
    thresholds = dict(zip(artifact.labels, artifact.thresholds, strict=True))
    subject = Subject(lambda texts: model().predict(texts), thresholds)
    audits, notes = {}, []
    for name, audit in AUDITS.items():
        try:
            audits[name] = audit(subject, ReadOptions(data_dir=values.data_dir))
        except InputError as error:
            notes.append(f"the audit of {name} was not run: {error}")
    if not audits:
        raise InputError(notes[0])
    for note in notes:
        log.warning("%s", note)
    sections = [section(name, audit) for name, audit in audits.items()]
    if values.format == "json":
        print(to_json({**audits, "warnings": notes}, indent=2))
    else:
        print(*map(_shown, sections), sep="\n\n\n")
    if report:
        with atomic.replacing_text(report) as stream:
            stream.write(page("audit.html", model=values.model, sections=sections, notes=notes))
        log.info("Wrote %s", report)


def _shown(own: Section) -> str:
    heading = f"{own.title}\n{textwrap.fill(f'{own.method} {own.marked}', 96)}"
    rows = [[row.name, row.description, *row.cells, "worst" * row.worst] for row in own.rows]
    table = aligned([[own.header[0], "what it tests", *own.header[1:], ""], *rows], left=2)
    return "\n\n".join([heading, aligned(own.overall), table])
