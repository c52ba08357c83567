import pytest

from catjax.errors import CatjaxError
from catjax.io import atomic, manifests, paths


def make(folder, fail=False, **fields):
    with manifests.new_folder(paths.path(folder), "model") as staged:
        manifests.write_manifest(staged, "model", fields)
        if fail:
            raise KeyboardInterrupt


def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path):
    make(tmp_path / "m", step=1)
    make(tmp_path / "m", step=2)
    with pytest.raises(KeyboardInterrupt):
        make(tmp_path / "m", fail=True, step=3)
    assert manifests.read_manifest(paths.path(tmp_path / "m"), "model")["step"] == 2
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


@pytest.mark.parametrize("is_model", [False, True])
def test_a_users_file_is_never_replaced(tmp_path, is_model):
    if is_model:
        make(tmp_path)
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(CatjaxError, match=r"thesis.tex exists"):
        make(tmp_path)
    assert (tmp_path / "thesis.tex").read_text() == "mine"


def test_another_kind_or_a_later_version_is_refused(tmp_path):
    make(tmp_path / "m", format_version=99)
    with pytest.raises(CatjaxError, match="is a model folder; expected the output of `catjax tr"):
        manifests.read_manifest(paths.path(tmp_path / "m"), "run")
    with pytest.raises(CatjaxError, match="format version 99"):
        manifests.read_manifest(paths.path(tmp_path / "m"), "model")


def test_the_folder_of_a_dead_job_is_removed_but_not_that_of_a_live_one(tmp_path):
    (dead := tmp_path / ".m.partial-dead").mkdir()
    (dead / "owner").write_text("1")
    with atomic.scratch_beside(paths.path(tmp_path / "m")) as live:
        make(tmp_path / "m")
        assert live.exists() and not dead.exists()
