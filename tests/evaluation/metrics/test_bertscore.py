"""BERTScore on tiny random models, against the bert-score package that `make peers` installs."""

import json
import pathlib

import numpy as np
import pytest
import tokenizers
from tokenizers import pre_tokenizers, processors, trainers

import catjax

T5 = pathlib.Path(__file__).parents[2] / "release/4df2e10/models/t5-transformers"
KEYS = "bertscore_precision", "bertscore_recall", "bertscore"
SUMMARIES = ["Bo sold the mill.", "Rain fell\nCafé 🙂 shut", "The mill was sold. " * 30]
REFERENCES = [["Bo sold the old mill on Monday.", "Bo sold it."], ["Rain fell."], ["Cy left."]]


def scores(references, summaries, model=T5, **options):
    options = {"bertscore_model": model, "bertscore_layer": 1} | options
    (means,) = catjax.evaluate(references, summaries, **options).means.values()
    return [means[key] for key in KEYS]


def save_model(kind, folder):
    """Saves a random model of 3 layers and 40 positions, with a tokenizer of its kind."""
    import torch
    import transformers

    torch.manual_seed(0)
    if kind == "t5":
        config = transformers.T5Config(
            vocab_size=1000, d_model=16, d_kv=4, d_ff=24, num_layers=3, num_heads=2, n_positions=40
        )
        model = transformers.T5ForConditionalGeneration(config)
        tokenizer = transformers.PreTrainedTokenizerFast(
            tokenizer_file=str(T5 / "tokenizer.json"), pad_token="<pad>", model_max_length=40
        )
        tokenizer.save_pretrained(folder)
    else:
        sizes = {"vocab_size": 300, "hidden_size": 16, "num_attention_heads": 2}
        if kind == "roberta":
            sizes |= {"num_hidden_layers": 3, "intermediate_size": 24}
            config = transformers.RobertaConfig(max_position_embeddings=42, **sizes)
            model = transformers.RobertaForMaskedLM(config)
        else:
            sizes |= {"encoder_layers": 3, "decoder_layers": 1, "decoder_attention_heads": 2}
            sizes |= {"encoder_ffn_dim": 24, "decoder_ffn_dim": 24}
            config = transformers.BartConfig(max_position_embeddings=40, **sizes)
            model = transformers.BartModel(config)
        tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
        trainer = trainers.BpeTrainer(
            vocab_size=300,
            special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"],
            initial_alphabet=sorted(pre_tokenizers.ByteLevel.alphabet()),
            show_progress=False,
        )
        tokenizer.train_from_iterator(SUMMARIES, trainer)
        tokenizer.save(str(folder / "tokenizer.json"))
        # bert-score asks RoBERTa's tokenizer for this space, which Transformers 5 takes only here.
        settings = {"model_max_length": 40, "add_prefix_space": kind == "roberta"}
        (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.3 * torch.randn_like(parameter)
    model.save_pretrained(folder)


@pytest.mark.integration
@pytest.mark.parametrize("kind", ["roberta", "bart", "t5"])
def test_it_equals_the_reference_implementation(kind, tmp_path, monkeypatch, caplog):
    bert_score = pytest.importorskip("bert_score")
    monkeypatch.chdir(tmp_path)  # bert-score knows a T5 by "t5" anywhere in its path.
    (folder := pathlib.Path(kind)).mkdir()
    save_model(kind, folder)
    theirs = bert_score.score(SUMMARIES, REFERENCES, model_type=kind, num_layers=2, batch_size=1)
    ours = scores(REFERENCES, SUMMARIES, folder, bertscore_layer=2)
    np.testing.assert_allclose(ours, [100 * each.mean().item() for each in theirs], atol=1e-3)
    assert "only 40 tokens of a text, which truncated 1 summaries" in caplog.text


def test_a_copy_scores_100_and_an_empty_summary_0():
    references = [["Cy left.", "Bo sold the mill."], ["Rain fell."]]
    assert scores(references, ["Bo sold the mill.", ""]) == pytest.approx([50] * 3, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bertscore_layer": None}, "needs --bertscore-layer"),
        ({"bertscore_layer": 9}, r"has the layers 1 to \d, not 9"),
        ({"model": "nowhere"}, "nowhere"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(catjax.CatjaxError, match=message):
        scores(["Rain"], ["Rain"], **options)
