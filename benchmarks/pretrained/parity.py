"""Compares a pretrained model's logits and generated tokens with those of Transformers."""

import argparse
import dataclasses
import json
from unittest import mock

import jax
import numpy as np
import torch

import catjax
from benchmarks import peers
from benchmarks.datasets import read_records
from catjax.data.sampling import spread
from catjax.decoding import formatting
from catjax.models.build import build
from catjax.pretrained.loading import open_model
from catjax.text.tokenizers.interface import pad

_LOGIT_STRIDE, _LOGIT_TOKENS = 10, 28


def main() -> None:
    """Prints the largest difference of logits, and how many summaries have the same tokens."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--articles", type=int, default=50)
    args = parser.parse_args()
    records = spread(read_records(args.data, "cnndm-test/test")[::44], args.articles)
    articles, peer = [record.article for record in records], peers.Transformers(args.model)
    ends = peer.model.config.eos_token_id, peer.model.config.pad_token_id
    theirs = [[i for i in ids[1:] if i not in ends] for ids in peer.generate(articles, 1)]

    labels = [ids[:_LOGIT_TOKENS] for ids in theirs[::_LOGIT_STRIDE]]
    difference = _logit_difference(args.model, peer, articles[::_LOGIT_STRIDE], labels)
    print(f"Largest difference of logits on {len(labels)} articles: {difference:.1e}")
    same = sum(a == b for a, b in zip(_generate(args.model, articles), theirs, strict=True))
    print(f"The same tokens on {same} of {len(articles)} articles")


def _logit_difference(
    name: str, peer: peers.Transformers, articles: list[str], labels: list[list[int]]
) -> float:
    """Returns the largest absolute difference of logits under teacher forcing."""
    opened = open_model(name)
    config = dataclasses.replace(opened.config.model, dtype="float32")
    module = build(config, opened.vocabulary.spec)
    inputs = [encoding.ids for encoding in peer.settings.encode(articles)]
    batch = {"summary_BxT": np.array(labels)}
    batch["article_BxS"], batch["article_lengths_B"] = pad(inputs, max(map(len, inputs)))
    apply = jax.jit(lambda p: module.apply(p, method=lambda m: m.read(batch, False).logits))
    with jax.default_matmul_precision("highest"):
        ours = apply({"params": opened.params})

    def logits(ids: list[int], targets: list[int]) -> np.ndarray:
        source, target = (torch.tensor([x], device=peer.device) for x in (ids, targets))
        return peer.model(source, labels=target).logits.detach().cpu().numpy()[0]

    return float(np.abs(np.stack(list(map(logits, inputs, labels))) - ours).max())


def _generate(name: str, articles: list[str]) -> list[list[int]]:
    """Returns the token ids of catjax's summaries, which replace their text."""
    with mock.patch.multiple(
        formatting,
        detokenize=lambda ids, *_: json.dumps(ids, separators=(",", ":")),
        lay_out=lambda text, *_: text,
    ):
        texts = catjax.load(name, precision="float32").summarize(articles, raw=True, beta=0)
    return list(map(json.loads, texts))


if __name__ == "__main__":
    main()
