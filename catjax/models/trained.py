"""A trained model as one value: its config, its vocabulary and its weights."""

import dataclasses
import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import jax
import numpy as np
from flax import traverse_util

from catjax.config import Config, Style
from catjax.errors import CatjaxError
from catjax.io import migrations, paths
from catjax.models.build import param_shapes
from catjax.models.families import all_keys
from catjax.models.interface import Params
from catjax.text.tfidf import KeywordPicker
from catjax.text.tokenizers.interface import tidy
from catjax.text.tokenizers.vocabulary import Vocabulary


@dataclasses.dataclass(frozen=True)
class TrainedModel:
    """Everything needed to run, export or fine-tune a model."""

    config: Config
    vocabulary: Vocabulary
    #: The styles that the model was trained on.
    styles: Sequence[Style]
    #: The number of training steps in catjax.
    step: int
    params: Params
    #: The config as the model's manifest has it, if it was read from one.
    stored_config: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    #: The hub's commit that the model was opened at, or None if it came from a folder.
    revision: str | None = None

    def fingerprint(self, precision: str) -> str:
        """Returns a hash that identifies this model in this precision."""
        # Hashing the first 64 numbers of each parameter is enough, since any training changes some.
        starts = [np.asarray(leaf).flat[:64].tobytes() for leaf in jax.tree.leaves(self.params)]
        about = migrations.config_key(self.config.to_dict(), self.stored_config)
        about += precision + self.vocabulary.tokenizer.fingerprint
        about += rankers.fingerprint if (rankers := self.vocabulary.rankers) else ""
        idf = self.vocabulary.keywords.idf_V.tobytes()
        return paths.sha256(b"".join([about.encode(), idf, *starts]))

    def check_fits(self, config: Config, where: str) -> None:
        """Raises if the model of `config` has parameters of other names or shapes than these."""
        needed, held = (
            {name: x.shape for name, x in traverse_util.flatten_dict(tree, sep="/").items()}
            for tree in (param_shapes(config.model, self.vocabulary.spec), self.params)
        )
        for name in sorted(needed.keys() | held.keys()):
            if needed.get(name) != held.get(name):
                raise CatjaxError(
                    f"{where}: the model section does not fit the weights: {name} has the shape "
                    f"{needed.get(name)} in the config and {held.get(name)} in the weights"
                )

    def check_same_network(self, config: Config, where: str) -> None:
        """Raises if these weights would compute something else under `config`.

        Many settings change the result without changing a shape, such as the number of heads.
        """
        ours, asked = self.config.model.network(), config.model.network()
        settings = " ".join(
            f"model.{key}=" + json.dumps(value).strip('"')
            for key, value in all_keys(self.config)["model"].items()
            # Keys that differ only through another, as `head_width` through `heads`, are not named.
            if ours.get(key) != asked.get(key) and value != all_keys(config)["model"].get(key)
        )
        if settings:
            raise CatjaxError(
                f"{where}: the model section does not fit the weights, which were trained with "
                f"other settings. Add {settings}"
            )

    def with_keywords_from(self, articles: Iterable[str]) -> "TrainedModel":
        """Returns a copy with TF-IDF statistics from the first `data.keyword_articles` articles."""
        tokenizer = self.vocabulary.tokenizer
        texts = itertools.islice(articles, self.config.data.keyword_articles)
        pieces = [np.unique(np.array(tokenizer.encode(tidy(text)), np.int32)) for text in texts]
        if len(pieces) < 2:
            raise CatjaxError("the keyword corpus needs at least 2 articles")
        keywords = KeywordPicker.fit(pieces, tokenizer)
        vocabulary = dataclasses.replace(self.vocabulary, keywords=keywords)
        return dataclasses.replace(self, vocabulary=vocabulary)
