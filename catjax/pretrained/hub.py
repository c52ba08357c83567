"""Finds a model's files: in a folder, or by its name on the Hugging Face Hub."""

import contextlib
import http
import json
import re
import shlex
from collections.abc import Callable, Iterator

import huggingface_hub
import numpy as np
import safetensors
from huggingface_hub import constants, errors

from catjax.errors import CatjaxError
from catjax.io import manifests, paths, weights

CONFIG = "config.json"
TOKENIZER = "tokenizer.json"
GENERATION = "generation_config.json"
WEIGHTS = "model.safetensors"
#: Names the files of a model whose weights come in shards.
INDEX = "model.safetensors.index.json"
# The author of the pull requests in which the hub converts pickled weights to safetensors.
_CONVERTER = "SFconvertbot"
_CONVERT = (
    "import sys, transformers as t; "
    "[each.from_pretrained(sys.argv[1]{}).save_pretrained(sys.argv[2]) "
    "for each in (t.AutoModelForSeq2SeqLM, t.AutoTokenizer)]"
)


def is_name(model: str) -> bool:
    """Returns whether `model` is OWNER/NAME[@REVISION], where no local path OWNER exists."""
    match = re.fullmatch(r"(\w[\w.-]*)/\w[\w.-]*(@\w[\w.-]*(/\w[\w.-]*)*)?", model)
    return bool(match and not paths.path(match[1]).exists())


def is_pretrained(model: str) -> bool:
    """Returns whether `model` is a hub name, or a folder in the format of Transformers."""
    return is_name(model) or (paths.path(model) / CONFIG).exists()


class Files:
    """The files of a model that Transformers saved.

    A hub name may end in `@` and a commit, tag or branch. Each file is requested by name, because
    `snapshot_download` needs a listing, which a mirror may lack. With `mapped`, the hub's weights
    are memory-mapped. A folder's never are, since they may be overwritten while they are in use.
    """

    def __init__(self, model: str, mapped: bool = False) -> None:
        self._model, self._on_hub = model, is_name(model)
        self._read = weights.memory_map if mapped and self._on_hub else weights.read
        self._repository, _, pinned = model.partition("@") if self._on_hub else (model, "", "")
        self._revision = pinned or None
        #: The reason why the hub cannot be used and only the local cache is read, or None.
        self._offline = self._why_offline() if self._on_hub else None
        if not self._on_hub:
            manifests.check_finished(paths.path(model))
        if config := self.find(CONFIG):
            self.config = config
        elif self.find(manifests.MANIFEST):
            source = self._repository + f" --revision {pinned}" * bool(pinned)
            raise CatjaxError(
                f"{model} holds a folder that catjax wrote, and a hub name must be a model in "
                f"Transformers' format. Run `hf download {source} --local-dir DIR`, and name DIR"
            )
        else:
            raise self._not_provided(self._offline or f"it has no {CONFIG} under that name")
        #: The hub's commit that the files come from, or None for a folder.
        self.commit = self.config.parent.name if self._on_hub else None

    def find(self, name: str, revision: str | None = None) -> paths.Path | None:
        """Returns the file, downloaded if need be, or None if the model has none of that name."""
        if not self._on_hub:
            file = paths.path(self._model) / name
            return file if file.exists() else None
        with self._hub_errors():
            try:
                found = huggingface_hub.hf_hub_download(
                    self._repository,
                    name,
                    revision=revision or self._revision,
                    local_files_only=bool(self._offline),
                )
                return paths.path(found)
            except errors.EntryNotFoundError as error:
                # A mirror's plain 404 is the cause of an error about the cache.
                if not (self._offline or _is_404(error) or _is_404(error.__cause__)):
                    raise
        return None

    def tensors(self, wanted: Callable[[str], bool] = bool) -> dict[str, np.ndarray]:
        """Reads the tensors whose names are `wanted`, from one safetensors file or its shards."""
        return {name: x for file in self._weights() for name, x in self._read(file, wanted).items()}

    @contextlib.contextmanager
    def format_errors(self) -> Iterator[None]:
        """Turns the error from a missing key or a bad value in the files into a `CatjaxError`."""
        try:
            yield
        except CatjaxError:
            raise
        except KeyError as error:
            raise CatjaxError(f"cannot open {self._model}: it has no {error}") from None
        except (ValueError, TypeError, safetensors.SafetensorError) as error:
            raise CatjaxError(f"cannot open {self._model}: {error}") from None

    def missing_error(self, name: str, remedy: str) -> CatjaxError:
        """Returns the error for a file that `find` did not find."""
        if self._offline:
            return self._not_provided(f"{name} is not downloaded yet; {self._offline}")
        return CatjaxError(f"{self._model} has no {name}; {remedy}")

    def _weights(self) -> list[paths.Path]:
        # Shards also open without their index.
        found = self._weights_at(None) or sorted(self.config.parent.glob("model*.safetensors"))
        if not found and (revision := self._conversion()):
            found = self._weights_at(revision)
        if found:
            return found
        code = _CONVERT.format(f", revision={json.dumps(self.commit)}" * bool(self._revision))
        command = shlex.join(["python", "-c", code, self._repository, "converted"])
        raise self.missing_error(
            WEIGHTS,
            "catjax opens no pickled weights. If you trust its pytorch_model.bin, install "
            f"Transformers and PyTorch, run this, and name the folder `converted`: {command}",
        )

    def _weights_at(self, revision: str | None) -> list[paths.Path]:
        if whole := self.find(WEIGHTS, revision):
            return [whole]
        shards = []
        for name in _shard_names(index) if (index := self.find(INDEX, revision)) else ():
            if not (shard := self.find(name, revision)):
                raise self.missing_error(name, f"{INDEX} lists it")
            shards.append(shard)
        return shards

    def _conversion(self) -> str | None:
        """Returns the revision in which the hub has converted this commit's weights."""
        if not self._on_hub:
            return None
        if self._offline:  # Only a conversion is ever downloaded from a pull request.
            if self._revision and len(list(self.config.parents[1].glob(f"*/{CONFIG}"))) > 1:
                return None  # The cache does not say which of its commits was converted.
            numbers = [int(ref.name) for ref in self.config.parents[2].glob("refs/refs/pr/*")]
            return f"refs/pr/{max(numbers)}" if numbers else None
        api = huggingface_hub.HfApi()
        # A mirror without pull requests responds with an error.
        with self._hub_errors(), contextlib.suppress(errors.HfHubHTTPError):
            for pull_request in api.get_repo_discussions(
                self._repository,
                author=_CONVERTER,
                discussion_type="pull_request",
                discussion_status="open",
            ):
                revision = pull_request.git_reference
                parents = api.list_repo_commits(self._repository, revision=revision)[1:2]
                if [parent.commit_id for parent in parents] == [self.commit]:
                    return revision
        return None

    def _why_offline(self) -> str | None:
        """Tries the hub once, and returns why only the cache should be read, or None.

        Without this check, the client would retry an unreachable hub for each file that it lacks.
        """
        with self._hub_errors():
            cached = huggingface_hub.try_to_load_from_cache(
                self._repository, CONFIG, revision=self._revision
            )
            url = huggingface_hub.hf_hub_url(self._repository, CONFIG, revision=self._revision)
        try:
            huggingface_hub.get_hf_file_metadata(url)
        except errors.HfHubHTTPError as error:
            return _one_line(error) if isinstance(cached, str) else None
        except Exception as error:
            return f"cannot reach {constants.ENDPOINT} ({_one_line(error)})"
        return None

    @contextlib.contextmanager
    def _hub_errors(self) -> Iterator[None]:
        """Turns any error of the hub's client into a `CatjaxError` with the cause on one line."""
        try:
            yield
        except Exception as error:  # The client's HTTP library changes, and its errors with it.
            cause = isinstance(error, FileNotFoundError) and error.__cause__
            raise self._not_provided(_one_line(cause or error)) from None

    def _not_provided(self, why: str) -> CatjaxError:
        return CatjaxError(
            f"{self._model} does not exist as a folder, and the model hub did not provide it: "
            f"{why.rstrip('.')}. Check the name, the network and HF_ENDPOINT"
        )


def _shard_names(index: paths.Path) -> list[str]:
    weight_map = manifests.read_json(index).get("weight_map")
    names = sorted(set(map(str, weight_map.values()))) if isinstance(weight_map, dict) else []
    if not names or not all(re.fullmatch(r"[^/\\]+\.safetensors", name) for name in names):
        raise CatjaxError(f"{index} is damaged: its weight_map must name the files beside it")
    return names


def _is_404(error: BaseException | None) -> bool:
    response = getattr(error, "response", None)
    return response is not None and response.status_code == http.HTTPStatus.NOT_FOUND


def _one_line(error: BaseException) -> str:
    return " ".join(str(error).split()) or type(error).__name__
