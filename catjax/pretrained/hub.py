"""Finds a model's files: in a folder, or by its name on the Hugging Face Hub."""

import contextlib
import http
import json
import re
from collections.abc import Iterator
from typing import Any

from catjax.errors import CatjaxError
from catjax.io import manifests, paths

CONFIG = "config.json"
TOKENIZER = "tokenizer.json"
GENERATION = "generation_config.json"
WEIGHTS = "model.safetensors"
#: Names the files of a model whose weights come in shards.
INDEX = "model.safetensors.index.json"


def is_name(model: str) -> bool:
    """Returns whether `model` is a hub name: OWNER/NAME, where no local path OWNER exists."""
    match = re.fullmatch(r"(\w[\w.-]*)/\w[\w.-]*", model)
    return bool(match and not paths.path(match[1]).exists())


def is_pretrained(model: str) -> bool:
    """Returns whether `model` is a hub name, or a folder in the format of Transformers."""
    return is_name(model) or (paths.path(model) / CONFIG).exists()


class Files:
    """The files of a model that Transformers saved.

    The hub is asked for each by name, since a mirror may have no listing of a repository.
    """

    def __init__(self, model: str) -> None:
        self._model, self._on_hub = model, is_name(model)
        #: The reason why the hub cannot be used and only the local cache is read, or None.
        self._offline = self._why_offline() if self._on_hub else None
        if config := self.find(CONFIG):
            self.config = config
        elif self.find(manifests.MANIFEST):
            raise CatjaxError(
                f"{model} holds a folder that catjax wrote, and a hub name must be a BART or T5 in "
                f"Transformers' format. Run `hf download {model} --local-dir DIR`, and name DIR"
            )
        else:
            raise self._not_provided(self._offline or f"it has no {CONFIG} under that name")

    def find(self, name: str) -> paths.Path | None:
        """Returns the file, downloaded if need be, or None if the model has none of that name."""
        if not self._on_hub:
            file = paths.path(self._model) / name
            return file if file.exists() else None

        import huggingface_hub.errors

        with self._hub_errors():
            if self._offline:
                found = huggingface_hub.try_to_load_from_cache(self._model, name)
                return paths.path(found) if isinstance(found, str) else None
            try:
                return paths.path(huggingface_hub.hf_hub_download(self._model, name))
            except huggingface_hub.errors.EntryNotFoundError as error:
                # A mirror's bare 404 comes as the cause of an error about the cache.
                if not (_is_404(error) or _is_404(error.__cause__)):
                    raise
        return None

    def need(self, name: str, remedy: str) -> paths.Path:
        """Returns the file as `find` does, or raises an error that ends with `remedy`."""
        if file := self.find(name):
            return file
        raise self._lacks(name, remedy)

    def weights(self) -> list[paths.Path]:
        """Returns the one safetensors file, or all its shards."""
        if whole := self.find(WEIGHTS):
            return [whole]
        if index := self.find(INDEX):
            return [self.need(name, f"{INDEX} lists it") for name in _shard_names(index)]
        # Shards can be opened without their index, which catjax 0.1.0 did not download.
        if shards := sorted(self.config.parent.glob("model*.safetensors")):
            return shards
        raise self._lacks(WEIGHTS, "catjax opens no pickled weights")

    def _why_offline(self) -> str | None:
        """Tries the hub once, and returns why only the cache should be read, or None.

        Without this check, the client would retry an unreachable hub for each file that it lacks.
        """
        import huggingface_hub.constants
        import huggingface_hub.errors

        with self._hub_errors():
            cached = huggingface_hub.try_to_load_from_cache(self._model, CONFIG)
        try:
            huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(self._model, CONFIG))
        except huggingface_hub.errors.HfHubHTTPError as error:
            return _one_line(error) if isinstance(cached, str) else None
        except Exception as error:
            return f"cannot reach {huggingface_hub.constants.ENDPOINT} ({_one_line(error)})"
        return None

    @contextlib.contextmanager
    def _hub_errors(self) -> Iterator[None]:
        """Turns any error of the hub's client into a `CatjaxError` with the cause on one line."""
        try:
            yield
        except Exception as error:  # The client's HTTP library changes, and its errors with it.
            vague = isinstance(error, FileNotFoundError) and error.__cause__
            raise self._not_provided(_one_line(vague or error)) from None

    def _not_provided(self, why: str) -> CatjaxError:
        return CatjaxError(
            f"{self._model} does not exist as a folder, and the model hub did not provide it: "
            f"{why.rstrip('.')}. Check the name, the network and HF_ENDPOINT"
        )

    def _lacks(self, name: str, remedy: str) -> CatjaxError:
        if self._offline:
            return self._not_provided(f"{name} is not downloaded yet; {self._offline}")
        return CatjaxError(f"{self._model} has no {name}; {remedy}")


def read_json(file: paths.Path) -> dict[str, Any]:
    """Returns the JSON object in the file, or raises a `CatjaxError` that says it is damaged."""
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError, RecursionError) as error:
        raise CatjaxError(f"{file} is damaged: {error}") from None


def _shard_names(index: paths.Path) -> list[str]:
    weight_map = read_json(index).get("weight_map")
    names = sorted(set(map(str, weight_map.values()))) if isinstance(weight_map, dict) else []
    if not names or not all(re.fullmatch(r"[^/\\]+\.safetensors", name) for name in names):
        raise CatjaxError(f"{index} is damaged: its weight_map must name the files beside it")
    return names


def _is_404(error: BaseException | None) -> bool:
    response = getattr(error, "response", None)
    return response is not None and response.status_code == http.HTTPStatus.NOT_FOUND


def _one_line(error: BaseException) -> str:
    return " ".join(str(error).split()) or type(error).__name__
