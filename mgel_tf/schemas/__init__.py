"""The settings of each kind of model. `configs/` says what each key does.

A saved model holds its whole config. A key that is added is declared with `later`, and needs a
default under which older models score as they did.
"""

from mgel_tf.schemas.bert import BertConfig
from mgel_tf.schemas.common import Config
from mgel_tf.schemas.mgel import MgelConfig
from mgel_tf.schemas.nblr import NblrConfig
from mgel_tf.schemas.neural import BilstmConfig, CnnConfig
from mgel_tf.schemas.task_ensemble import TaskEnsembleConfig

SCHEMAS: dict[str, type[Config]] = {
    "nblr": NblrConfig,
    "cnn": CnnConfig,
    "bilstm": BilstmConfig,
    "bert": BertConfig,
    "enhanced_bert": BertConfig,
    "mgel": MgelConfig,
    "task_ensemble": TaskEnsembleConfig,
}
