"""Makes the lists of real words and names that the normaliser never rewrites.

tools/python -m tools.word_lists --dict=/usr/share/dict --cmudict=cmudict.dict

It needs Debian's wamerican, wamerican-insane and wbritish-insane, its lists of `LANGUAGES`, and the
`wordfreq` package. Stored models' scores depend on the result, so a change goes in the changelog.
"""

import argparse
import importlib
import json
import lzma
import re
from pathlib import Path

from mgel_tf.featurizers.normalization.dictionary import FOLDER
from mgel_tf.featurizers.normalization.letters import letter_pairs
from mgel_tf.featurizers.normalization.normalise import upgraded
from mgel_tf.featurizers.normalization.vocabulary import typos
from mgel_tf.models import loading
from mgel_tf.models.preprocessor import PREFIX

LANGUAGES = ("dutch", "french", "italian", "ngerman", "portuguese", "spanish", "swedish")
_LETTERS = str.maketrans(letter_pairs()["letters"])


def words_in(path: Path) -> set[str]:
    """An apostrophe, a hyphen or a dot parts two words."""
    encoding = "latin-1" if path.name == "swedish" else "utf-8"
    return set(re.findall(r"[^\W\d_]+", path.read_text(encoding)))


def frequent_abroad() -> set[str]:
    """The commonest words of other languages, less the English slang that they have borrowed."""
    wordfreq = importlib.import_module("wordfreq")
    english = wordfreq.get_frequency_dict("en")
    return {
        word
        for language in wordfreq.available_languages("small")
        for word, frequency in wordfreq.get_frequency_dict(language, "small").items()
        if frequency > 10 * english.get(word, 0)
    }


def neighbours(words: set[str], common: set[str]) -> set[str]:
    """Those a typo away from the built-in model's abusive words, or an accent from common ones."""
    arrays = loading.read("fast").arrays
    state = {name.removeprefix(PREFIX): a for name, a in arrays.items() if name.startswith(PREFIX)}
    abusive = set(json.loads(upgraded(state)["pairs"].tobytes())["abusive"])
    near = {typo for word in abusive for typo in typos(word)}
    plain = abusive | common
    return {w for w in words if w in near or w.translate(_LETTERS) in plain} - plain


def write(name: str, words: set[str]) -> None:
    content = "".join(f"{word}\n" for word in sorted(words)).encode()
    filters = [{"id": lzma.FILTER_LZMA2, "preset": 9 | lzma.PRESET_EXTREME, "dict_size": 1 << 20}]
    (FOLDER / f"{name}.txt.xz").write_bytes(lzma.compress(content, filters=filters))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dict", type=Path, required=True)
    parser.add_argument("--cmudict", type=Path, required=True)
    arguments = parser.parse_args()

    def folded(*names: str) -> set[str]:
        return {word.casefold() for name in names for word in words_in(arguments.dict / name)}

    common = {word for word in words_in(arguments.dict / "american-english") if word.islower()}
    write("common", common)
    english = folded("american-english-insane", "british-english-insane")
    names = {word for word in words_in(arguments.cmudict) if word.islower()}  # not its phonemes
    frequent = frequent_abroad()
    near = neighbours(folded(*LANGUAGES) | frequent, common) - english - names
    obscure = {word for word in near - frequent if word.isascii()}
    write("rare", (english | names | near) - common - obscure)
    write("foreign", obscure)


if __name__ == "__main__":
    main()
