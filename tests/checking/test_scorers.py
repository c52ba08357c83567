"""Each kind of scorer against Transformers, on tiny random models."""

import json
import pathlib
import shutil

import pytest

import catjax
from catjax.checking import scorers
from catjax.checking.tuned import Tuned
from catjax.models import devices
from catjax.pretrained.loading import Pretrained

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

pytestmark = pytest.mark.integration


MODELS = pathlib.Path(__file__).parents[1] / "release/4df2e10/models"
T5 = MODELS / "t5-transformers"
PAIRS = [("Rain fell. We left.", "Rain fell."), ("It shut.", "No rain."), ("A b c.", "We met.")]


@pytest.fixture(autouse=True)
def in_float32(monkeypatch):
    monkeypatch.setattr(devices, "fastest_dtype", lambda: "auto")


def tokenizer_of(folder):
    return transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"))


def test_a_question_scores_yes_against_no(monkeypatch):
    trained = Pretrained(str(T5)).load()
    encode = trained.vocabulary.tokenizer.encode
    # The tiny vocabulary has no piece for either answer.
    answers = {"Yes": [20], "No": [30]}
    monkeypatch.setattr(
        trained.vocabulary.tokenizer, "encode", lambda t: answers.get(t) or encode(t)
    )
    peer, expected = transformers.T5ForConditionalGeneration.from_pretrained(T5).eval(), []
    for premise, claim in PAIRS:
        text = f'{premise} Question: Does this imply that "{claim}"? Yes or No?'
        ids = tokenizer_of(T5)(text, return_tensors="pt").input_ids
        logits = peer(ids, decoder_input_ids=torch.tensor([[0]])).logits[0, 0, [20, 30]]
        expected.append(logits.log_softmax(0)[0].item())
    assert scorers.QuestionScorer(trained, Tuned("")).scores(PAIRS) == pytest.approx(
        expected, abs=1e-4
    )
    monkeypatch.setattr(devices, "fastest_dtype", lambda: "bfloat16")
    assert scorers.QuestionScorer(trained, Tuned("")).scores(PAIRS) == pytest.approx(
        expected, abs=0.1
    )


def test_a_summarizer_gives_its_likelihood():
    scorer = scorers.open_scorer(str(T5))
    assert scorer.kind == "likelihood"
    peer, expected = transformers.T5ForConditionalGeneration.from_pretrained(T5).eval(), []
    for premise, claim in PAIRS:
        trained_on = scorer._tokenizer.frame("bullets")[0]
        ids = torch.tensor([trained_on + tokenizer_of(T5)(premise).input_ids])
        labels = tokenizer_of(T5)(claim, add_special_tokens=False, return_tensors="pt").input_ids
        expected.append(-peer(ids, labels=labels).loss.item())
    assert scorer.scores(PAIRS) == pytest.approx(expected, abs=1e-4)


def test_a_classifier_gives_entailment_and_lowers_the_support(tmp_path):
    stored = json.loads((MODELS / "bart/pretrained-tokenizer.json").read_text())
    (tmp_path / "tokenizer.json").write_text(stored["tokenizer"])
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    sizes = {f"{side}_{k}": n for side in ("encoder", "decoder") for k, n in sizes.items()}
    classes = dict(enumerate(["NEUTRAL", "ENTAILMENT", "CONTRADICTION"]))
    config = transformers.BartConfig(
        vocab_size=stored["layout"]["size"], d_model=16, id2label=classes, init_std=0.4, **sizes
    )
    torch.manual_seed(0)
    (peer := transformers.BartForSequenceClassification(config).eval()).save_pretrained(tmp_path)
    inputs = (tokenizer_of(tmp_path)(*pair, return_tensors="pt").input_ids for pair in PAIRS)
    expected = [peer(ids).logits.log_softmax(-1)[0, 1].item() for ids in inputs]
    assert scorers.open_scorer(str(tmp_path)).scores(PAIRS) == pytest.approx(expected, abs=1e-4)

    def support(entailment_bias):
        peer.classification_head.out_proj.bias.data[1] = entailment_bias
        peer.save_pretrained(tmp_path)
        return catjax.check(["Rain fell. We left."], ["It rained."], checker=tmp_path)[0].support

    assert support(-30) < support(30)

    config = json.loads((tmp_path / "config.json").read_text())
    config["id2label"] = dict(enumerate("abc"))
    (other := shutil.copytree(tmp_path, tmp_path / "other")).joinpath("config.json").write_text(
        json.dumps(config)
    )
    with pytest.raises(catjax.CatjaxError, match="no 'entailment'"):
        catjax.check("Rain fell.", "It rained.", checker=other)
