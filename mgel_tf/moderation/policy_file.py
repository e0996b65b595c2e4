"""A policy as a TOML file. Whatever is wrong with it is told by its line."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

import tomlkit

from mgel_tf import atomic
from mgel_tf.data.readers.columns import label_named
from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.evaluation.flagging import NEVER
from mgel_tf.moderation import languages
from mgel_tf.moderation.block_list import BlockList
from mgel_tf.moderation.corrections import Corrections
from mgel_tf.moderation.phrases import AllowList
from mgel_tf.moderation.policy import Level, Policy

_LISTS = ("allow", "block", "languages")
_KEYS = (*_LISTS, "corrections", "review", "hide")
_MOST_BYTES, _LONGEST_WORD = 16 << 20, 200
_COMMENT = re.compile(r"""("(?:[^"\\\n]|\\.)*"|'[^'\n]*')|#.*""")
_POSITION = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)$")


def read_policy(path: str | os.PathLike[str]) -> Policy:
    return _File(Path(path), _content(Path(path))).policy()


def write_levels(path: Path, tables: Mapping[str, Mapping[str, float]]) -> None:
    """Sets levels by action and label. All else in the file stays, with its comments."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic.locked(path.resolve().parent):
        document = tomlkit.parse(_content(path) if path.exists() else "")
        for action, levels in tables.items():
            table = document.setdefault(action, tomlkit.table())
            for label, level in levels.items():
                table[next((key for key in table if label_named(key, [label])), label)] = level
        content = tomlkit.dumps(document)
        _File(path, content).policy()
        with atomic.replacing_text(path) as stream:
            stream.write(content)


def _content(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            data = stream.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise InputError(f"{path} is past a policy's limit of {_MOST_BYTES:,} bytes")
        return data.decode().removeprefix("\ufeff")
    except OSError as error:
        raise InputError(f"cannot read the policy {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8; save the file so") from error


class _File:
    def __init__(self, path: Path, content: str) -> None:
        self._path, self._code = path, _COMMENT.sub(r"\1", content)
        try:
            self._values = tomllib.loads(content)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            at = _POSITION.search(str(error))
            line = at[1] if at and at[1] else content.rstrip().count("\n") + 1
            cause = _POSITION.sub("", str(error))
            raise InputError(f"{path}, line {line}: not valid TOML: {cause}") from error

    def policy(self) -> Policy:
        for key in (key for key in self._values if key not in _KEYS):
            self._refuse(f"unknown key {quoted(key)}; the keys are {listed(_KEYS)}", key)
        allow, block, review, hide = (
            *map(self._words, ("allow", "block")),
            *map(self._levels, ("review", "hide")),
        )
        allowed = {word.casefold().strip() for word in allow}
        for word in (word for word in block if word.casefold().strip() in allowed):
            self._refuse(f"{quoted(word)} is allowed too; keep it in one list", "block", item=word)
        for name, level in review.items():
            if (own := label_named(name, hide)) and hide[own].score < level.score < NEVER:
                raise InputError(
                    f"{level.place}: {quoted(name)} is hidden from {hide[own].score}, so nothing"
                    f" is left to review from {level.score}; lower this, or raise that"
                )
        codes, corrections = self._languages(), self._corrections()
        return Policy(AllowList(allow), BlockList(block), codes, corrections, review, hide)

    def _words(self, key: str) -> Any:
        words = self._values.get(key, [])
        if not isinstance(words, list):
            self._refuse(f'{quoted(key)} must be a list, such as {key} = ["..."]', key)
        for word in words:
            if not isinstance(word, str):
                self._refuse(f"{quoted(word)} must stand in quotes", key, item=word)
            if not 0 < len(word.strip()) <= _LONGEST_WORD:
                self._refuse(f"an entry must have 1 to {_LONGEST_WORD} characters", key, item=word)
        return words

    def _levels(self, action: str) -> Any:
        table = self._values.get(action, {})
        if not isinstance(table, dict):
            self._refuse(f"write [{action}], and under it lines such as toxicity = 0.5", action)
        for name, score in table.items():
            if name in _KEYS and isinstance(score, list | str):
                self._refuse(f"move {quoted(name)} above [review] and [hide]", action, name)
            if type(score) not in (int, float) or not 0 <= score <= 1:
                fault = f"{quoted(name)} is {quoted(score)}; write a number from 0 to 1, unquoted"
                self._refuse(fault, action, name)
        return {name: Level(float(own), self._place(action, name)) for name, own in table.items()}

    def _languages(self) -> tuple[str, ...] | None:
        if "languages" not in self._values:
            return None
        codes = {languages.code_of(tag): tag for tag in self._words("languages")}
        for code in sorted(codes.keys() - languages.known()) if codes else ():
            fault = f'unknown language {quoted(codes[code])}; write its ISO 639 code, such as "en"'
            self._refuse(fault, "languages", item=codes[code])
        return tuple(codes)

    def _corrections(self) -> Corrections | None:
        if (name := self._values.get("corrections")) is None:
            return None
        if not isinstance(name, str):
            self._refuse('name a file, such as corrections = "corrections.jsonl"', "corrections")
        try:
            path = (self._path.parent / name).absolute()
            if not path.parent.is_dir():
                raise InputError(f"there is no folder {path.parent}")
            return Corrections(path)
        except (OSError, ValueError) as error:
            self._refuse(str(error), "corrections")

    def _refuse(self, fault: str, *keys: str, item: object = None) -> NoReturn:
        raise InputError(f"{self._place(*keys, item=item)}: {fault}")

    def _place(self, *keys: str, item: object = None) -> str:
        """tomllib keeps no positions, so each key is looked for after the one before it."""
        patterns = [
            rf"""(?m)(?:^[ \t]*(?:\[+[ \t]*)?|[.{{,][ \t]*)["']?{re.escape(key)}["']?[ \t]*[=.\]]"""
            for key in keys
        ]
        if item is not None:
            own = re.escape(str(item))
            patterns.append(f"""["']{own}["']""" if isinstance(item, str) else rf"(?i)\b{own}\b")
        at = 0
        for pattern in patterns:
            if found := re.compile(pattern).search(self._code, at):
                at = found.end() - 1
        line = self._code.count("\n", 0, at) + 1
        return f"{self._path}, line {line}"
