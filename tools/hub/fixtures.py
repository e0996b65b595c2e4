"""Makes the tests' tiny checkpoints with transformers, each with what PyTorch gives for it.

PYTHON -m tools.hub.fixtures, in the peers' environment
"""

import io
import json
import tempfile
from pathlib import Path
from typing import Any

import sentencepiece
import tokenizers
import torch
import transformers

from tests import toy
from tools.hub.reference import outputs_of

FOLDER = toy.FIXTURES / "hub"
TEXTS = [
    "You stupid Café!",
    "a",
    "",
    "unheard  of words,\nhere 🙂 你好",
    "we punch the ｗindow " * 3,
]
_CORPUS = toy.corpus()[0]
_SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]
_KAGGLE = ("toxic", "severe_toxic", "obscene", "threat", "insult", "identity_hate")
_SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
_LENGTH = 64
# By folder: the class, the tokenizer, the head's classes, and the config's other settings.
_CHECKPOINTS: dict[str, tuple[str, str, tuple[str, ...], dict[str, Any]]] = {
    "bert": ("BertForMaskedLM", "wordpiece", (), {"hidden_act": "relu", "layer_norm_eps": 0.01}),
    "distilbert": ("DistilBertForMaskedLM", "wordpiece", (), {}),
    "roberta": ("RobertaForMaskedLM", "byte_pairs", (), {"layer_norm_eps": 1e-5}),
    "xlm_roberta": ("XLMRobertaForMaskedLM", "unigram", (), {"hidden_act": "gelu_new"}),
    "multilingual_minilm": ("BertModel", "unigram", (), {}),
    "bert_classifier": (
        *("BertForSequenceClassification", "wordpiece", _KAGGLE),
        {"problem_type": "multi_label_classification"},
    ),
    "distilbert_classifier": (
        *("DistilBertForSequenceClassification", "wordpiece", ("hate", "non-hate")),
        {},
    ),
    "roberta_classifier": (
        *("RobertaForSequenceClassification", "byte_pairs", ("insult", "Neutral", "threat")),
        {},
    ),
    "xlm_roberta_classifier": ("XLMRobertaForSequenceClassification", "unigram", ("LABEL_0",), {}),
}


def main() -> None:
    made = {"wordpiece": _word_pieces(), "byte_pairs": _byte_pairs(), "unigram": _unigram()}
    for name, (kind, tokens, classes, settings) in _CHECKPOINTS.items():
        model_class, tokenizer, folder = getattr(transformers, kind), made[tokens], FOLDER / name
        config = model_class.config_class(
            **_SIZES,
            **{"hidden_dim" if "Distil" in kind else "intermediate_size": 24},
            **({"id2label": dict(enumerate(classes))} if classes else {}),
            **settings,
            vocab_size=len(tokenizer),
            max_position_embeddings=_LENGTH + 2 * ("Roberta" in kind),
        )
        torch.manual_seed(0)
        model = model_class(config)
        for weight in model.parameters():  # biases and norms too, so that each of them shows
            weight.data += 0.15 * torch.randn_like(weight)
        model.save_pretrained(folder)
        tokenizer.model_max_length = _LENGTH
        tokenizer.save_pretrained(folder)
        (folder / "outputs.json").write_text(json.dumps(outputs_of(str(folder), TEXTS)))
        compact = json.dumps(json.loads((folder / "tokenizer.json").read_text()))
        (folder / "tokenizer.json").write_text(compact)


def _word_pieces() -> Any:
    learned = tokenizers.BertWordPieceTokenizer()
    learned.train_from_iterator(_CORPUS, 200)
    return transformers.BertTokenizer(vocab=learned.get_vocab())


def _byte_pairs() -> Any:
    learned = tokenizers.ByteLevelBPETokenizer()
    learned.train_from_iterator(_CORPUS, 400, special_tokens=[*_SPECIAL, "<mask>"])
    model = json.loads(learned.to_str())["model"]
    return transformers.RobertaTokenizer(
        vocab=model["vocab"], merges=list(map(tuple, model["merges"]))
    )


def _unigram() -> Any:
    """Two rules stand for the real map of characters, which takes 240 KB."""
    model = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rules.tsv").write_text("FF57\t77\nA\t20\n")
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(_CORPUS),
            model_writer=model,
            vocab_size=100,
            hard_vocab_limit=False,
            normalization_rule_tsv=f"{folder}/rules.tsv",
        )
        Path(folder, "sentencepiece.bpe.model").write_bytes(model.getvalue())
        return transformers.XLMRobertaTokenizer.from_pretrained(folder)


if __name__ == "__main__":
    main()
