"""The wheel, away from the checkout."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests import toy

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    ignored = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    source = shutil.copytree(ROOT, folder / "source", ignore=ignored)
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "site")
    return folder / "site"


def names(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder).as_posix() for path in files}


def test_the_wheel_has_every_file(installed):
    wanted = names(ROOT / "mgel_tf") | {f"configs/{name}" for name in names(ROOT / "configs")}
    assert names(installed / "mgel_tf") == wanted


def test_the_wheel_predicts_and_trains(installed, tmp_path):
    rows = toy.write_csv(tmp_path / "rows.csv")
    script = (
        "import mgel_tf.cli.main as cli; print(cli.__file__); cli.main(['predict', 'you idiot']);"
        f" cli.main(['train', '--train={rows}', '--output={tmp_path}/model'])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=installed, capture_output=True, text=True
    )
    assert done.stdout.startswith(str(installed.resolve())), done.stderr
    assert "yes      you idiot" in done.stdout and "held-out rows" in done.stdout
