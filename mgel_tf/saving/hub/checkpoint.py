"""A checkpoint's files: those of a folder, or those of the hub, fetched as they are asked for."""

import contextlib
import functools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mgel_tf.errors import InputError, quoted

SCHEME = "hf://"
_HUB_ID = re.compile(r"(?:(\w[\w.-]*)/)?(\w[\w.-]*)(?:@(\w[\w./-]*))?")
_OWNERS = {  # of the models that are older than the hub's owners, and still go by their names alone
    "bert-": "google-bert",
    "distilbert-": "distilbert",
    "distilroberta-": "distilbert",
    "roberta-": "FacebookAI",
    "xlm-roberta-": "FacebookAI",
}
_WEIGHTS = "model.safetensors"


class Checkpoint:
    """`source` is a folder, or `owner/name` with an optional `@revision`."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.folder = Path(source) if Path(source).is_dir() else None
        if not self.folder:
            self.repository, self.revision = _hub_id(source)
        self.config = self.json("config.json", required=True)

    def path(self, name: str, required: bool = False) -> Path | None:
        path = self.folder / name if self.folder else self._fetched(name, required)
        if path and path.is_file():
            return path
        if required:
            raise InputError(f"it has no {name}")
        return None

    def json(self, name: str, required: bool = False) -> dict[str, Any]:
        path = self.path(name, required)
        try:
            return dict(json.loads(path.read_text("utf-8-sig"))) if path else {}
        except (ValueError, TypeError) as error:
            raise InputError(f"its {name} is damaged: {error}") from error

    @functools.cached_property
    def tensors(self) -> dict[str, np.ndarray]:
        import ml_dtypes  # noqa: F401  # teaches NumPy bfloat16
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        names = [_WEIGHTS]
        if not self.path(_WEIGHTS):
            names = sorted(set(self.json(f"{_WEIGHTS}.index.json").get("weight_map", {}).values()))
        if not names:
            raise InputError(
                f"it has no {_WEIGHTS}, and a pytorch_model.bin is a pickle, which is not opened;"
                " convert it with transformers' save_pretrained"
            )
        try:
            return {k: v for n in names for k, v in load_file(str(self.path(n, True))).items()}
        except SafetensorError as error:
            raise InputError(f"its {_WEIGHTS} is damaged: {error}") from error

    def _fetched(self, name: str, required: bool) -> Path | None:
        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

        try:
            return Path(hf_hub_download(self.repository, name, revision=self.revision))
        except Exception as error:  # the hub's client has its own errors, and its transport's
            # Offline, a file that the cache lacks is absent only if the weights, the last, came.
            whole = try_to_load_from_cache(self.repository, _WEIGHTS, revision=self.revision)
            absent = isinstance(error, errors.EntryNotFoundError) and (whole or _is_404(error))
            if absent and not required:
                return None
            cause = (str(error).strip() or type(error).__name__).splitlines()[0][:160]
            raise InputError(
                f"the hub did not give its {name} ({cause}); check the name and the connection, or"
                f" put its config.json, {_WEIGHTS} and tokenizer's files in a folder, and name that"
            ) from error


@contextlib.contextmanager
def opened(source: str) -> Iterator[Checkpoint]:
    """Whatever goes wrong while it is read is an error that names it."""
    try:
        yield Checkpoint(source)
    except InputError as error:
        raise InputError(f"cannot load {quoted(source, 200)}: {error}") from error
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        cause = f"{type(error).__name__}: {quoted(error, 160)}"
        raise InputError(f"cannot load {quoted(source, 200)}: it is damaged ({cause})") from error


def require_settings(
    settings: Mapping[str, Any], honoured: Mapping[str, Sequence[Any]], file: str
) -> None:
    """Refuses, by name, a setting that has none of the values which we honour."""
    for key, values in honoured.items():
        if settings.get(key) is not None and settings[key] not in values:
            only = f"; only {', '.join(map(json.dumps, values))} will do" if values else ""
            raise InputError(
                f"its {file} sets {key} to {quoted(settings[key])}, which is not supported{only}"
            )


def _hub_id(source: str) -> tuple[str, str | None]:
    found = _HUB_ID.fullmatch(source.removeprefix(SCHEME))
    owner, name, revision = found.groups() if found else (None, "", None)
    owner = owner or next((o for start, o in _OWNERS.items() if name.startswith(start)), None)
    if not owner:
        raise InputError(
            "there is no such folder, and a hub id is owner/name or owner/name@revision"
        )
    return f"{owner}/{name}", revision


def _is_404(error: BaseException) -> bool:
    responses = (getattr(own, "response", None) for own in (error, error.__cause__))
    return any(getattr(response, "status_code", None) == 404 for response in responses)
