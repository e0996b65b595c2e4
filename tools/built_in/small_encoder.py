"""The first weights of `fast`'s network: new narrow layers on a pretrained encoder's embeddings."""

import numpy as np
from sklearn.decomposition import PCA

from mgel_tf.models.bert.config import EncoderSettings
from mgel_tf.models.bert.encoders import Encoder
from mgel_tf.networks import weights
from mgel_tf.saving.hub.encoders import architecture_of, described, read_pretrained

_TOKENS = "weights/encoder_0/tokens/embeddings"


def narrowed(source: str, settings: EncoderSettings) -> Encoder:
    """Its tokens are those of `source`, and their vectors are the principal components of its."""
    wide = read_pretrained(source)
    tokenizer, network = (architecture_of(wide)[part] for part in ("tokenizer", "network"))
    network |= {n: getattr(settings, n) for n in ("heads", "hidden", "intermediate", "max_length")}
    arrays = Encoder(wide).with_weights(
        described(tokenizer, network | {"num_layers": settings.layers})
    )
    with weights.seeded(0):
        new = Encoder({**arrays, "local_start": np.array(True)}).network()
    drawn = weights.named_variables(new, f"{weights.PREFIX}{new.name}/")
    arrays |= {name: variable.numpy() for name, variable in drawn.items()}
    free = arrays[_TOKENS].any(axis=0)  # the other dimensions hold the positions
    vectors = PCA(free.sum(), random_state=0).fit_transform(wide[_TOKENS])
    arrays[_TOKENS][:, free] = vectors * (arrays[_TOKENS][:, free].std() / vectors.std())
    return Encoder(arrays)
