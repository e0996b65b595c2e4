"""A tiny model of each kind and of each encoder family. `tools.fixtures` saves them."""

from tests import toy

# A BERT knows only the positions that it was trained on, and the toy texts are short.
_SHORT = {"windows.size": 40, "windows.overlap": 12, "windows.tail": 32}
_OWN_BERT = toy.small_bert() | _SHORT
_PRETRAINED = {"training.epochs": 3, "training.learning_rate": 0.01} | _SHORT
_NGRAMS = {"encoder.ngram_buckets": 512, "encoder.local_start": False, "pretraining.steps": 0}
_MEMBERS = {
    f"members.{member}.{key}": value
    for member in ("byte", "character", "subword")
    for key, value in (_OWN_BERT | {"pretraining.steps": 0}).items()
}
NAMES = (
    *("nblr", *toy.NETWORKS, *toy.FAMILIES, "enhanced_bert_byte", "enhanced_bert_character"),
    *("task_ensemble", "mgel_tiny"),
)


def recipe(name, folder, hub=toy.HUB):
    """A config's name and its overrides. `folder` takes the files that they name."""
    if name in toy.FAMILIES:
        return "bert", _PRETRAINED | {"encoder.start": hub / name}
    if name in toy.NETWORKS:
        return name, toy.small(name)
    if name == "task_ensemble":
        return name, toy.small_tasks(folder, hub) | {"threshold": "half", "joint.epochs": 3}
    return name, {
        "nblr": {"normalise": True},
        "enhanced_bert_byte": _OWN_BERT,
        "enhanced_bert_character": _OWN_BERT | _NGRAMS,
        "mgel_tiny": _MEMBERS | {"ensemble.search": False},
    }[name]
