"""Lists the public corpora, gives MGEL's Table 1 for labelled texts, or picks rows to label.

usage: mgel-tf data list
       mgel-tf data describe SOURCE [SOURCE ...]
       mgel-tf data pick [--model=NAME|DIR] --input=FILE --rows=N --output=FILE

The overlap is given between several sources, or between the splits of a corpus.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from absl import flags

from mgel_tf.cli import options, pick
from mgel_tf.data.corpora.catalogue import Corpus, corpora
from mgel_tf.data.corpora.corpus_files import corpus_files, data_folder
from mgel_tf.data.describe import describe, overlaps
from mgel_tf.data.readers.table import ReadOptions
from mgel_tf.data.sources import is_corpus, read_examples
from mgel_tf.errors import InputError
from mgel_tf.formatting import aligned, to_json


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_enum("format", "table", ["table", "json"], "how to print", values)
    pick.define(values)
    options.define_reading(values)


def run(values: flags.FlagValues, arguments: Sequence[str]) -> None:
    reading = options.read_options(values)
    if arguments and arguments[0] == "pick":
        pick.run(values, arguments[1:])
    elif given := [name for name in pick.FLAGS if values[name].present]:
        raise InputError(f"--{given[0]} is for `mgel-tf data pick`")
    elif list(arguments) == ["list"]:
        entries = [_entry(corpus, reading) for corpus in corpora().values()]
        table = aligned([list(entries[0]), *(list(entry.values()) for entry in entries)], left=9)
        print(to_json(entries, indent=2) if values.format == "json" else table)
    elif len(arguments) > 1 and arguments[0] == "describe":
        found = _describe(arguments[1:], reading)
        print(to_json(found, indent=2) if values.format == "json" else _tables(found))
    else:
        raise InputError("write `mgel-tf data list`, `data describe SOURCE` or `data pick`")


def _entry(corpus: Corpus, reading: ReadOptions) -> dict[str, str]:
    files = [corpus_files()[path] for paths in corpus.parts.values() for path in paths]
    missing = [file for file in files if not (data_folder(reading.data_dir) / file.path).exists()]
    absent = "to download" if all(file.url for file in missing) else "to supply"
    state = absent if missing else "present"
    return {
        "name": corpus.name,
        "files": state,
        "use": corpus.use,
        "terms": corpus.terms,
        "credit": corpus.credit,
    }


def _describe(sources: Sequence[str], reading: ReadOptions) -> dict[str, Any]:
    parts = {source: read_examples(source, reading) for source in sources}
    compared = parts
    if len(sources) == 1 and sources[0] in corpora() and is_corpus(sources[0]):
        names = [f"{sources[0]}:{split}" for split in corpora()[sources[0]].splits]
        compared = {name: read_examples(name, reading, quiet=True) for name in names}
    described = {name: describe(examples) for name, examples in {**parts, **compared}.items()}
    return {"sources": described, "overlap": overlaps(compared)}


def _tables(found: Mapping[str, Any]) -> str:
    rows = [
        ["source", "label", "rows", "abusive", "clean", "unknown", "% abusive", "% irregular"]
        + ["% abusive in irregular", "duplicates", "conflicts"]
    ]
    for name, source in found["sources"].items():
        for label, of in source["labels"].items():
            counts = source["rows"], of["abusive"], of["clean"], of["unknown"]
            shares = (
                of["abusive_share"],
                source["irregular_share"],
                of["abusive_share_of_irregular"],
            )
            rows.append(
                [name, label, *(f"{count:,}" for count in counts)]
                + ["n/a" if share is None else f"{share:.1%}" for share in shares]
                + [f"{source['duplicates']:,}", f"{of['conflicts']:,}"]
            )
    shared = [
        [o["part"], o["also_in"], f"{o['shared']:,}", f"{o['shared'] / o['rows']:.1%}"]
        for o in found["overlap"]
    ]
    overlap = [["overlap of", "with", "rows", "share"], *shared]
    return aligned(rows, left=2) + (f"\n\n{aligned(overlap, left=2)}" if shared else "")
