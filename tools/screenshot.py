"""Makes docs/page.png: the review page, beside the first page on a phone. It needs chromium.

tools/python -m tools.screenshot [--model=NAME|DIR]
"""

import argparse
import io
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from mgel_tf.presets import DEFAULT
from tools.load.client import started

_POLICY = """block = ["zorblax"]
corrections = "corrections.jsonl"
review = { toxicity = 0.3 }
hide = { toxicity = 0.97 }
"""
_COMMENTS = (
    "Thanks for the source. You are an 1d10t if you call that a summary.",
    "Nobody wants you here, you pathetic loser.",
    "Cheap followers at z0rblax, message me today",
    "The second chart is mislabelled, I think.",
    "Has anyone tried the new release on a Mac?",
)
_WIDE, _NARROW, _GAP, _HEIGHT = 720, 360, 2, 780


def _shots(url: str, comments: Path) -> list[bytes]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        wide, phone = (
            browser.new_page(viewport={"width": width, "height": _HEIGHT})
            for width in (_WIDE, _NARROW)
        )
        phone.goto(url)
        phone.fill("#comment", _COMMENTS[0])
        phone.wait_for_selector("#action:not([hidden])")
        wide.goto(f"{url}/review")
        wide.set_input_files("#file", comments)
        wide.wait_for_selector("mark")
        wide.keyboard.press("y")
        wide.wait_for_selector("[aria-pressed=true]")
        return [wide.screenshot(), phone.screenshot()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT)
    model = parser.parse_args().model
    with tempfile.TemporaryDirectory() as folder:
        (policy := Path(folder, "policy.toml")).write_text(_POLICY)
        (comments := Path(folder, "comments.txt")).write_text("\n".join(_COMMENTS))
        with started(f"--model={model}", f"--policy={policy}") as server:
            shots = _shots(f"http://127.0.0.1:{server.port}", comments)
    whole = Image.new("RGB", (_WIDE + _GAP + _NARROW, _HEIGHT), "lightgray")
    for shot, left in zip(shots, (0, _WIDE + _GAP), strict=True):
        whole.paste(Image.open(io.BytesIO(shot)), (left, 0))
    whole.save(Path(__file__).parents[1] / "docs" / "page.png", optimize=True)


if __name__ == "__main__":
    main()
