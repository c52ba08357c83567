import json
import pathlib
import shutil

import pytest

RELEASES = [file.parent for file in sorted(pathlib.Path(__file__).parent.glob("*/expected.json"))]


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, tmp_path, monkeypatch):
    """Moves into a copy of what a release stored, and gives what that release made of it."""
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "release"))
    files = map(pathlib.Path, ("expected.json", "surface.json"))
    return {key: value for file in files for key, value in json.loads(file.read_text()).items()}
