"""The comments in a file that the review page opens. It is read as `predict` reads it, not kept."""

import asyncio
import contextlib
import io
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from mgel_tf.data.readers.compression import decompressed
from mgel_tf.data.readers.files import open_file, reading
from mgel_tf.data.readers.table import FORMATS, ReadOptions
from mgel_tf.errors import InputError, listed, quoted
from mgel_tf.serving.requests import Refusal

MAX_FILE_BYTES = 8 << 20
MAX_COMMENTS = 10_000
_NAME = "the file"
_reader = ThreadPoolExecutor(1)


async def comments(data: bytes, query: Mapping[str, str]) -> dict[str, Any]:
    try:
        return {"texts": await asyncio.wrap_future(_reader.submit(_texts, data, _options(query)))}
    except InputError as error:
        raise Refusal(str(error)) from error


def _options(query: Mapping[str, str]) -> tuple[str, ReadOptions]:
    names = "text_column", "encoding", "input_format"
    column, encoding, form = (query.get(name) or None for name in names)
    if form not in (None, *FORMATS):
        raise InputError(f"no format {quoted(form)}; the formats are {listed(FORMATS)}")
    options = ReadOptions(text_column=column, encoding=encoding, input_format=form)
    return query.get("name", "")[-200:], options


def _texts(data: bytes, given: tuple[str, ReadOptions]) -> list[str]:
    name, options = given
    with reading(_NAME), contextlib.ExitStack() as stack:
        stream, suffix = decompressed(name or _NAME, _stream(data), stack)
        plain = stream.read(MAX_FILE_BYTES + 1)
    _require(len(plain) <= MAX_FILE_BYTES, f"{MAX_FILE_BYTES:,} bytes")
    table = open_file(f"comments{suffix}", options, lambda _: _stream(plain))
    texts, size = [], 0
    for row in table.rows:
        texts.append(table.text(row).decode(errors="replace"))
        _require(len(texts) <= MAX_COMMENTS, f"{MAX_COMMENTS:,} comments")
        _require((size := size + len(texts[-1])) <= MAX_FILE_BYTES, f"{MAX_FILE_BYTES:,} bytes")
    return texts


def _stream(data: bytes) -> Any:
    return io.BufferedReader(io.BytesIO(data))


def _require(within: bool, limit: str) -> None:
    if not within:
        raise InputError(f"{_NAME} is past the limit of {limit}; split it, or use `data pick`")
