"""`mgel-tf`: finds the command, parses its flags, and turns a mistake into one line."""

import atexit
import difflib
import gc
import importlib
import logging
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from absl import flags
from absl import logging as absl_logging
from absl.logging import converter

from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.formatting import aligned, one_line

# Each is a module of this package with a docstring, `define(flags)` and `run(flags, arguments)`,
# which may return an exit status.
COMMANDS = {
    "predict": "score texts or a file",
    "bulk": "score sharded files with Apache Beam, on any of its runners",
    "train": "train a model on labelled texts",
    "pretrain": "pretrain an encoder on raw text",
    "evaluate": "measure a model on labelled texts",
    "threshold": "store the thresholds that give a precision, a recall or a share of posts",
    "audit": "test a model on hard cases, identities and disguises",
    "experiment": "train configs over seeds, and compare them with the paper",
    "export": "write a SavedModel for TF Serving",
    "serve": "answer over HTTP, in place of the Perspective API too",
    "data": "list or describe corpora, or pick the rows most worth labelling",
}
_HELP = ("--help", "-h", "-help", "--helpfull", "--helpshort")
_VERBOSITY = "absl's levels: error or -2, warning or -1, info or 0 (the default), debug or 1"

log = logging.getLogger("mgel_tf")


def main(argv: Sequence[str] | None = None) -> int:
    _prepare_process()
    try:
        status = _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, `head` say, has what it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        log.error("%s", error)
        return 2
    except KeyboardInterrupt:
        return 130
    return status or 0


def _dispatch(words: list[str]) -> int | None:
    if words[:1] == ["help"]:
        words = [*words[1:2], "--help"]
    if not words or words[0] in _HELP:
        table = aligned([(f"  {name}", summary) for name, summary in COMMANDS.items()], left=2)
        print(f"Detects abusive language.\n\nusage: mgel-tf COMMAND [--help]\n\n{table}")
    elif words[0] == "--version":
        print("mgel-tf", version("mgel-tf"))
    elif words[0] in COMMANDS:
        return _run(words[0], words[1:])
    else:
        raise InputError(f"no command {quoted(words[0])}; the commands are {listed(COMMANDS)}")
    return None


def _run(name: str, words: list[str]) -> int | None:
    command, values = importlib.import_module(f"mgel_tf.cli.{name}"), flags.FlagValues()
    command.define(values)
    flags.DEFINE_string("verbosity", None, _VERBOSITY, values, short_name="v")
    if set(_HELP) & set(words[: words.index("--") if "--" in words else None]):
        print(f"{command.__doc__}\n{_flag_help(values)}")
        return None
    try:
        arguments = values([name, *words])[1:]
    except flags.UnrecognizedFlagError as error:
        near = difflib.get_close_matches(error.flagname, list(values), n=1)
        mend = f"did you mean --{near[0]}?" if near else _flag_mend(values)
        raise InputError(f"{name} has no flag {quoted(error.flagname)}; {mend}") from error
    except flags.Error as error:
        raise InputError(f"{error}; see mgel-tf {name} --help") from error
    if values.verbosity is not None:
        _set_verbosity(values.verbosity)
    # Not their values, among which is the server's key.
    given = dict.fromkeys(values[flag].name for flag in values if values[flag].present)
    log.debug("%s has the flags %s", name, listed(given, 50))
    return command.run(values, arguments)


def _set_verbosity(level: str) -> None:
    """For absl's logger, which TensorFlow and Keras use, and for ours. An error always shows."""
    try:
        absl_logging.set_verbosity(level)
    except (KeyError, ValueError) as error:
        raise InputError(f"--verbosity is {quoted(level)}; give one of {_VERBOSITY}") from error
    log.setLevel(min(converter.absl_to_standard(absl_logging.get_verbosity()), logging.ERROR))


def _flag_mend(values: flags.FlagValues) -> str:
    if "set" in values:
        return "see --help (a config value is set as --set=training.epochs=2)"
    return "see --help (a text that begins with - needs -- before it)"


def _flag_help(values: flags.FlagValues) -> str:
    def entry(flag: flags.Flag) -> str:
        name = f"--[no]{flag.name}" if flag.boolean else f"--{flag.name}"
        text = flag.help.split(";\n    repeat this option")[0]
        text += f" (default: {flag.default})" if flag.default else ""
        return f"  {name}\n{flags.text_wrap(text, 96, ' ' * 6)}"

    return "\n".join(entry(values[name]) for name in values if name == values[name].name)


class _OneLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno != logging.INFO else ""
        return level + one_line(record.getMessage())


def _prepare_process() -> None:
    # TensorFlow makes a million lasting objects, and searching them for garbage takes seconds.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    logging.getLogger("absl").setLevel(logging.ERROR)
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLine())
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
