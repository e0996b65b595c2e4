"""What PyTorch gives for a checkpoint. It runs in the peers' environment, without mgel_tf.

PYTHON tools/hub/reference.py CHECKPOINT < texts.json > outputs.json
"""

import json
import sys
from typing import Any

import torch
import transformers

FIRST = 16  # of the masked-token logits


def outputs_of(source: str, texts: list[str]) -> dict[str, Any]:
    """Each text's `ids`, its tokens' mean `vector`, and its `scores` or first token's `logits`."""
    config = transformers.AutoConfig.from_pretrained(source)
    (kind,) = config.architectures
    model = getattr(transformers, kind).from_pretrained(source).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    found: dict[str, Any] = {}
    for text in texts:
        inputs = tokenizer(text, truncation=True, return_tensors="pt")
        with torch.no_grad():
            out = model(inputs["input_ids"], output_hidden_states=True)
        own = {"ids": inputs["input_ids"][0], "vector": out.hidden_states[-1][0].mean(0)}
        if kind.endswith("ForMaskedLM"):
            own["logits"] = out.logits[0, 1, :FIRST]
        elif kind.endswith("ForSequenceClassification"):
            apart = config.problem_type == "multi_label_classification" or config.num_labels == 1
            own["scores"] = out.logits[0].sigmoid() if apart else out.logits[0].softmax(0)
        for name, value in own.items():
            found.setdefault(name, []).append([round(number, 6) for number in value.tolist()])
    return {"texts": texts, "classes": list(config.id2label.values()), **found}


if __name__ == "__main__":
    json.dump(outputs_of(sys.argv[1], json.load(sys.stdin)), sys.stdout)
