"""The exported model: one folder that holds all a summarizer needs, for any kind of device."""

import dataclasses
import itertools
import json
from collections.abc import Iterable, Sequence

import jax
import numpy as np
import safetensors.numpy
from flax import traverse_util

from catjax import storage
from catjax.config import Config, Style, parse, to_dict
from catjax.decoding.neural import NeuralSummarizer
from catjax.decoding.rewriter import Rewriter
from catjax.errors import CatjaxError
from catjax.models.build import build, pack, param_shapes
from catjax.models.interface import Params
from catjax.text.keywords import KeywordPicker
from catjax.text.tokenizer import tidy
from catjax.text.vocabulary import Vocabulary

WEIGHTS = "weights.safetensors"
PRECISIONS = ("auto", "float32", "bfloat16", "int8")


def summarizer_class(config: Config) -> type[NeuralSummarizer]:
    return Rewriter if config.model.extracted_sentences else NeuralSummarizer


@dataclasses.dataclass(frozen=True)
class Export:
    config: Config
    vocabulary: Vocabulary
    #: The styles that the model was trained on.
    styles: Sequence[Style]
    step: int
    params: Params

    def save(self, out: storage.Path) -> None:
        flat = traverse_util.flatten_dict(self.params, sep="/")
        weights = safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in flat.items()})
        # The device that opens the model chooses how to compute.
        model = dataclasses.replace(self.config.model, dtype="auto", attention="auto")
        with storage.new_folder(out, "model") as folder:
            (folder / WEIGHTS).write_bytes(weights)
            self.vocabulary.save(folder)
            fields = {
                "config": to_dict(dataclasses.replace(self.config, model=model)),
                "styles": self.styles,
                "step": self.step,
                "weights_sha256": storage.sha256(weights),
                **self.vocabulary.fields(),
            }
            storage.write_manifest(folder, "model", fields)

    @classmethod
    def load(cls, folder: storage.Path) -> "Export":
        manifest = storage.read_manifest(folder, "model")
        config = parse(Config, manifest["config"], str(manifest.file))
        vocabulary = Vocabulary.load(folder, manifest)
        try:
            weights = (folder / WEIGHTS).read_bytes()
        except FileNotFoundError:
            raise CatjaxError(f"{folder / WEIGHTS} is missing. Restore the original file") from None
        if storage.sha256(weights) != manifest["weights_sha256"]:
            raise CatjaxError(f"{folder / WEIGHTS} is damaged or belongs to another model")
        params = traverse_util.unflatten_dict(safetensors.numpy.load(weights), sep="/")
        export = cls(config, vocabulary, manifest["styles"], manifest["step"], params)
        export.check_fits(config, str(manifest.file))
        return export

    def check_fits(self, config: Config, where: str) -> None:
        """Refuses a config whose model has other parameters than these."""
        needed, held = (
            {name: x.shape for name, x in traverse_util.flatten_dict(tree, sep="/").items()}
            for tree in (param_shapes(config.model, self.vocabulary.alphabet), self.params)
        )
        for name in sorted(needed.keys() | held.keys()):
            if needed.get(name) != held.get(name):
                raise CatjaxError(
                    f"{where}: the model section does not fit the weights: {name} has the shape "
                    f"{needed.get(name)} in the config and {held.get(name)} in the weights"
                )

    def check_same_network(self, config: Config, where: str) -> None:
        """Refuses a config under which these weights would compute something else.

        Many settings do so without changing a shape, such as the number of heads.
        """
        ours, asked = self.config.model.network(), config.model.network()
        settings = " ".join(
            f"model.{key}=" + json.dumps(value).strip('"')
            for key, value in vars(self.config.model).items()
            # One key can make another differ, as `heads` does the width of a head.
            if ours.get(key) != asked.get(key) and value != getattr(config.model, key)
        )
        if settings:
            raise CatjaxError(
                f"{where}: the model section does not fit the weights, which were trained with "
                f"other settings. Add {settings}"
            )

    def with_keywords_from(self, articles: Iterable[str]) -> "Export":
        """With keyword statistics fit on the first `data.keyword_articles` of `articles`."""
        tokenizer = self.vocabulary.tokenizer
        texts = itertools.islice(articles, self.config.data.keyword_articles)
        pieces = [np.unique(np.array(tokenizer.encode(tidy(text)), np.int32)) for text in texts]
        if len(pieces) < 2:
            raise CatjaxError("the keyword corpus needs at least 2 articles")
        vocabulary = Vocabulary(tokenizer, KeywordPicker.fit(pieces, tokenizer))
        return dataclasses.replace(self, vocabulary=vocabulary)

    def summarizer(self, precision: str = "auto") -> NeuralSummarizer:
        if precision not in PRECISIONS:
            raise CatjaxError(f"unknown precision {precision!r}; use {', '.join(PRECISIONS)}")
        tokenizer, dtype = self.vocabulary.tokenizer, precision.replace("int8", "auto")
        model = dataclasses.replace(self.config.model, dtype=dtype)  # type: ignore[arg-type]
        module = build(model, self.vocabulary.alphabet)
        params = pack(module.config, self.params, int8=precision == "int8")
        kind = summarizer_class(self.config)
        summarizer = kind(module, params, self.vocabulary, self.config, self.styles)
        # Any training moves the first numbers of some parameter.
        starts = [
            leaf.flat[:64].tobytes() for leaf in map(np.asarray, jax.tree.leaves(self.params))
        ]
        about = f"{self.config}{precision}{tokenizer.fingerprint}".encode()
        idf = self.vocabulary.keywords.idf_V.tobytes()
        summarizer.fingerprint = storage.sha256(b"".join([about, idf, *starts]))
        return summarizer
