"""Runs one pretrained model in catjax, Transformers or CTranslate2, with the same settings."""

import pathlib
from collections.abc import Callable, Sequence
from typing import Any

#: A function that takes articles and a batch size, and returns their summaries.
System = Callable[[Sequence[str], int], list[str]]


class Settings:
    """A model's own tokenizer and search settings, read from its files and not through catjax."""

    def __init__(self, model: str, beam: int | None = None) -> None:
        import json

        import huggingface_hub
        import tokenizers

        huggingface_hub.hf_hub_download(model, "tokenizer.json")
        folder = pathlib.Path(huggingface_hub.hf_hub_download(model, "config.json")).parent
        config = json.loads((folder / "config.json").read_text())
        self.search: dict[str, Any] = config["task_specific_params"]["summarization"]
        self.search["num_beams"] = beam or self.search["num_beams"]
        self.is_bart, self._prefix = config["model_type"] == "bart", self.search.pop("prefix", "")
        self.tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.enable_truncation(
            config["max_position_embeddings" if self.is_bart else "n_positions"]
        )

    def encode(self, articles: Sequence[str]) -> list[Any]:
        """Tokenizes the articles after the model's task prefix, truncated to its context window."""
        return self.tokenizer.encode_batch([self._prefix + article for article in articles])


class Transformers:
    """A `System` that runs the model in Hugging Face Transformers, on a GPU if there is one."""

    def __init__(self, model: str, precision: str = "float32", beam: int | None = None) -> None:
        import torch
        import transformers

        self.settings = Settings(model, beam)
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.model = transformers.AutoModelForSeq2SeqLM.from_pretrained(model, dtype=precision)
        self.model.to(self.device)

    def generate(self, articles: Sequence[str], batch_size: int) -> list[list[int]]:
        """Returns the generated token ids of each article. Batches hold articles of like length."""
        import torch

        rows = [torch.tensor(encoding.ids) for encoding in self.settings.encode(articles)]
        order = sorted(range(len(rows)), key=lambda i: -len(rows[i]))
        found: dict[int, list[int]] = {}
        for start in range(0, len(order), batch_size):
            group, pad = order[start : start + batch_size], self.model.config.pad_token_id
            ids = torch.nn.utils.rnn.pad_sequence([rows[i] for i in group], True, pad).to(
                self.device
            )
            with torch.inference_mode():
                out = self.model.generate(ids, attention_mask=ids != pad, **self.settings.search)
            found |= dict(zip(group, out.tolist(), strict=True))
        return [found[i] for i in range(len(rows))]

    def __call__(self, articles: Sequence[str], batch_size: int) -> list[str]:
        return self.settings.tokenizer.decode_batch(self.generate(articles, batch_size))


class CTranslate2:
    """A `System` that runs the model in CTranslate2, where `workers` batches share the cores."""

    def __init__(
        self, model: str, precision: str, beam: int | None = None, *, cores: int, workers: int
    ) -> None:
        import ctranslate2

        self.settings = Settings(model, beam)
        self.translator = ctranslate2.Translator(
            str(self.folder(model, precision)),
            compute_type=precision,
            inter_threads=workers,
            intra_threads=cores // workers,
        )

    @staticmethod
    def folder(model: str, precision: str) -> pathlib.Path:
        """Returns the folder of the model in CTranslate2's format, and converts it if need be."""
        folder = pathlib.Path("runs/ctranslate2") / model / precision
        if not folder.exists():
            import ctranslate2

            ctranslate2.converters.TransformersConverter(model).convert(
                str(folder), quantization=precision
            )
        return folder

    def __call__(self, articles: Sequence[str], batch_size: int) -> list[str]:
        search, tokenizer = self.settings.search, self.settings.tokenizer
        results = self.translator.translate_batch(
            [encoding.tokens for encoding in self.settings.encode(articles)],
            [["<s>"]] * len(articles) if self.settings.is_bart else None,
            max_batch_size=batch_size,
            beam_size=search["num_beams"],
            length_penalty=search["length_penalty"],
            no_repeat_ngram_size=search["no_repeat_ngram_size"],
            # Transformers' lengths count the decoder's start token.
            min_decoding_length=search["min_length"] - 1,
            max_decoding_length=search["max_length"] - 1,
        )
        ids: list[Any] = [
            [tokenizer.token_to_id(token) for token in result.hypotheses[0]] for result in results
        ]
        return tokenizer.decode_batch(ids)


def open_catjax(model: str, precision: str, beam: int | None = None, **options: Any) -> System:
    """Returns a `System` that runs the model in catjax, with `options` for its summaries."""
    import catjax

    opened = catjax.load(model, precision=precision)
    return lambda articles, batch_size: opened.summarize(
        articles, batch_size=batch_size, beam=beam, keep_going=True, **options
    )
