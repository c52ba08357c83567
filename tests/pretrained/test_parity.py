"""Each family against Transformers, on tiny random models. `make peers` installs what it needs."""

import json
import re
import shlex
import shutil
import sys

import jax
import numpy as np
import pytest
import sentencepiece
import tokenizers
from tokenizers import decoders, models, pre_tokenizers, processors, trainers

import catjax
from catjax.decoding import formatting
from catjax.io import paths
from catjax.models.build import build
from catjax.pretrained import saving
from catjax.pretrained.loading import Pretrained, open_model
from catjax.text.tokenizers.interface import pad

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

pytestmark = pytest.mark.integration


KINDS = ["bart", "t5", "flan"]
MORE_KINDS = ["pegasus", "mbart", "mt5"]
BARTS = {"bart": "Bart", "mbart": "MBart", "pegasus": "Pegasus"}
SEARCH = {"num_beams": 3, "min_length": 6, "max_length": 22, "no_repeat_ngram_size": 2}
T5 = {"d_model": 24, "d_ff": 32, "num_layers": 2, "num_heads": 2, "decoder_start_token_id": 0}
T5 |= {
    "relative_attention_num_buckets": 8,
    "relative_attention_max_distance": 16,
    "n_positions": 64,
}


def train_tokenizer(kind, texts):
    """With the pipeline of the real one."""
    if kind == "bart":
        tokenizer = tokenizers.Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.decoder = decoders.ByteLevel()
        tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
        options = {"special_tokens": ["<s>", "<pad>", "</s>", "<unk>"]}
        options["initial_alphabet"] = sorted(pre_tokenizers.ByteLevel.alphabet())
    else:
        tokenizer = tokenizers.Tokenizer(models.BPE(unk_token="<unk>"))
        steps = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
        tokenizer.pre_tokenizer, tokenizer.decoder = (
            pre_tokenizers.Sequence(steps),
            decoders.Metaspace(),
        )
        tokenizer.post_processor = processors.TemplateProcessing(
            "$A </s>", special_tokens=[("</s>", 1)]
        )
        options = {"special_tokens": ["<pad>", "</s>", "<unk>"], "initial_alphabet": [":"]}
    if kind == "mbart":
        options["special_tokens"] = ["<s>", "<pad>", "</s>", "<unk>", "en_XX"]
        tokenizer.post_processor = processors.TemplateProcessing(
            "$A </s> en_XX", special_tokens=[("</s>", 2), ("en_XX", 4)]
        )
    tokenizer.train_from_iterator(
        texts, trainers.BpeTrainer(vocab_size=450, show_progress=False, **options)
    )
    return tokenizer


def random_model(kind):
    torch.manual_seed(0)
    if kind in BARTS:
        sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 32}
        sizes = {f"{side}_{k}": n for side in ("encoder", "decoder") for k, n in sizes.items()}
        if kind != "bart":
            sizes |= {"scale_embedding": True, "activation_function": "relu", "decoder_layers": 1}
        config = getattr(transformers, f"{BARTS[kind]}Config")(
            vocab_size=450, d_model=24, max_position_embeddings=64, **sizes
        )
        model = getattr(transformers, f"{BARTS[kind]}ForConditionalGeneration")(config)
        if kind == "bart":
            model.generation_config.forced_bos_token_id = 0
        if kind == "mbart":
            model.generation_config.decoder_start_token_id = 4
        model.final_logits_bias.normal_()[0, config.eos_token_id] = 4
    elif kind == "mt5":
        config = transformers.MT5Config(vocab_size=450, d_kv=8, num_decoder_layers=1, **T5)
        model = transformers.MT5ForConditionalGeneration(config)
        model.lm_head.weight = torch.nn.Parameter(0.3 * torch.randn(450, 24))
    else:
        flan = {
            "feed_forward_proj": "gated-gelu",
            "tie_word_embeddings": False,
            "num_decoder_layers": 1,
        }
        config = transformers.T5Config(
            vocab_size=450, d_kv=8, **T5, **(flan if kind == "flan" else {})
        )
        config.task_specific_params = {"summarization": {"prefix": "summarize: "}}
        model = transformers.T5ForConditionalGeneration(config)
        if kind == "flan":
            model.lm_head.weight = torch.nn.Parameter(0.3 * torch.randn(450, 24))
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.requires_grad:  # PEGASUS's sinusoids do not.
                parameter += 0.3 * torch.randn_like(parameter)
        if kind not in BARTS:
            model.lm_head.weight[1] *= 2  # So that some summaries end by themselves.
    model.generation_config.update(**SEARCH, length_penalty=2.0, early_stopping=True)
    return model.eval()


@pytest.fixture(scope="module", params=KINDS)
def folder(request, tmp_path_factory, corpus):
    folder = tmp_path_factory.mktemp(request.param)
    random_model(request.param).save_pretrained(folder)
    texts = [record.article for record in corpus["train"][:300]]
    train_tokenizer(request.param, texts).save(str(folder / "tokenizer.json"))
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return catjax.load(folder)


@pytest.fixture(scope="module")
def articles(corpus):
    """Some within the model's length and some past it."""
    return [" ".join(r.article.split()[: 14 + 3 * i]) for i, r in enumerate(corpus["test"][:12])]


class Peer:
    def __init__(self, folder):
        self.model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder).eval()
        self.tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.enable_truncation(64)
        task = getattr(self.model.config, "task_specific_params", None) or {}
        self.prefix = task.get("summarization", {}).get("prefix", "")

    def ids(self, article):
        return torch.tensor([self.tokenizer.encode(self.prefix + article).ids])

    def log_p(self, article, summary):
        labels = torch.tensor([self.tokenizer.encode(summary).ids])
        return -self.model(self.ids(article), labels=labels).loss.item() * labels.shape[1]


@pytest.mark.parametrize("folder", KINDS + MORE_KINDS, indirect=True)
def test_logits_match(folder):
    trained, rng = open_model(str(folder)), np.random.default_rng(0)
    assert trained.config.model.tied_output == (not folder.name.startswith(("flan", "mt5")))
    article, lengths = pad([rng.integers(450, size=n) for n in (50, 9)], 50)
    summary = rng.integers(4, 450, size=(2, 40))
    module = build(trained.config.model, trained.vocabulary.spec)
    batch = {"article_BxS": article, "article_lengths_B": lengths, "summary_BxT": summary}
    ours = jax.jit(
        lambda p: module.apply(
            {"params": p}, batch, method=lambda model, batch: model.read(batch, False).logits
        )
    )(trained.params)
    mask = torch.tensor(np.arange(50) < lengths[:, None])
    inputs = torch.tensor(np.c_[[trained.vocabulary.spec.bos_id] * 2, summary[:, :-1]])
    saving.save(trained, paths.path(again := folder.with_name(f"again-{folder.name}")))
    for each in (folder, again):
        theirs = Peer(each).model(torch.tensor(article).long(), mask, decoder_input_ids=inputs)
        np.testing.assert_allclose(ours, theirs.logits.detach(), atol=1e-3)
    assert open_model(str(again)).config == trained.config


HEURISTIC = (
    {"stopping": "heuristic", "alpha": 1.1},
    {"early_stopping": False, "length_penalty": 1.1},
)


@pytest.mark.parametrize(
    ("folder", "ours", "theirs"),
    [
        *((kind, {}, {}) for kind in [*KINDS, "pegasus", "mbart"]),
        *((kind, *HEURISTIC) for kind in KINDS),
    ],
    indirect=["folder"],
)
def test_the_search_gives_the_tokens_of_generate(
    folder, model, articles, monkeypatch, ours, theirs
):
    # A random model writes bytes and special tokens, so the text would hide differences. The list
    # has no spaces, or it would count as more words than its article has.
    monkeypatch.setattr(formatting, "detokenize", lambda ids, *_: json.dumps(ids, separators=",:"))
    monkeypatch.setattr(formatting, "lay_out", lambda text, *_: text)
    peer, lengths = Peer(folder), set()
    never = {peer.model.config.pad_token_id, peer.model.generation_config.decoder_start_token_id}
    theirs = theirs | {"suppress_tokens": list(never - {peer.model.config.eos_token_id})}
    theirs |= {"return_dict_in_generate": True, "output_scores": True}
    for article, found in zip(
        articles, model.decode(articles, beta=0, batch_size=4, raw=True, **ours), strict=True
    ):
        out = peer.model.generate(peer.ids(article), **theirs)
        tokens = [i for i in out.sequences[0, 1:].tolist() if i != peer.model.config.eos_token_id]
        assert json.loads(found.summary) == tokens
        assert found.score == pytest.approx(out.sequences_scores.item(), abs=1e-4)
        lengths.add(len(tokens))
    assert ours or len(lengths) > 1  # Some end by themselves, and some at the limit.


def test_a_given_summary_scores_as_in_transformers(folder, model, articles):
    summary = "The mayor opened the bridge."
    expected = [Peer(folder).log_p(article, summary) for article in articles[::6]]
    assert model.score(articles[::6], [summary] * 2) == pytest.approx(expected, abs=1e-2)


def test_keywords_steer_whatever_their_case(model, articles):
    options = {"batch_size": 4, "keywords": ["COUNCIL", "led a protest"], "beta": 100}
    for found in model.decode(articles[:4], raw=True, **options):
        assert found.keywords_used == ("COUNCIL", "led a protest")
        assert re.search(r"\bcouncil\b", found.summary, re.IGNORECASE)
        assert "led a protest" in found.summary.lower()


def test_keyword_statistics_come_from_the_users_corpus(folder, corpus):
    trained = open_model(str(folder))
    fitted = trained.with_keywords_from(record.article for record in corpus["train"][:200])
    tokenizer, picker = fitted.vocabulary.tokenizer, fitted.vocabulary.keywords
    assert picker.pick_words("protest against protest, Quixote", tokenizer, 3) == ["Quixote"]


def test_a_special_token_in_an_article_is_text(folder):
    tokenizer = open_model(str(folder)).vocabulary.tokenizer.for_training()
    assert {tokenizer.eos_id, *tokenizer.control_ids}.isdisjoint(
        tokenizer.encode("a </s> <long> <pad>")
    )
    assert re.fullmatch("a\n ?b", tokenizer.decode(tokenizer.encode("a\nb")))


def test_fine_tuning_exports_to_both_formats(folder, cli, jsonl, corpus, articles, tmp_path):
    file = jsonl("in.jsonl", [json.loads(record.to_json()) for record in corpus["train"][:60]])
    config = ["--config", "fine-tune", "data.max_article_tokens=64", "data.max_summary_tokens=48"]
    cli("prepare", file, *config, "--tokenizer", folder, "--out", tmp_path / "data", "--workers", 1)
    config += [f"train.init_from={folder}", "train.steps=2", "train.rouge_articles=0"]
    config += ["train.warmup_steps=0", "train.learning_rate=0.01", "decode.max_length=20"]
    config += ["train.article_buckets=[]", "train.summary_buckets=[]", "model.dropout=0"]
    cli("train", *config, "--data", tmp_path / "data", "--workdir", tmp_path / "run")
    for kind in ("catjax", "transformers"):
        cli("export", tmp_path / "run", "--format", kind, "--out", tmp_path / kind)

    peer, summary = Peer(tmp_path / "transformers"), "Rain fell\nTraffic was light"
    assert peer.prefix.endswith("<bullets>")
    loaded = transformers.AutoTokenizer.from_pretrained(tmp_path / "transformers")
    assert loaded(peer.prefix + articles[0]).input_ids == peer.ids(articles[0])[0].tolist()
    expected = peer.log_p(articles[0], summary)
    for kind in ("catjax", "transformers"):
        model = catjax.load(tmp_path / kind)
        assert model.score(articles[0], summary, "bullets") == pytest.approx([expected], abs=1e-2)
    assert model.score(articles[0], summary, "long") != pytest.approx([expected], abs=1e-2)
    start, end = (each.model.lm_head.weight[:450] for each in (Peer(folder), peer))
    assert 0 < (end - start).abs().max() < 0.03  # Adam moves a weight by about the rate in a step.


@pytest.mark.parametrize("folder", ["bart"], indirect=True)
def test_a_bare_distilled_and_pickled_model_opens_after_the_command_given(
    folder, tmp_path, monkeypatch
):
    config = transformers.AutoConfig.from_pretrained(folder, decoder_layers=1)
    bare, old = transformers.BartModel(config).half(), tmp_path / "old model"
    bare.save_pretrained(old, max_shard_size="20KB")
    Peer(folder).tokenizer.model.save(str(old))
    expected = open_model(str(old))
    np.testing.assert_array_equal(
        expected.params["decoder_0"]["mlp"]["up"]["kernel"].T,
        bare.decoder.layers[0].fc1.weight.data,
    )

    for file in old.glob("model*"):
        file.unlink()
    torch.save(bare.state_dict(), old / "pytorch_model.bin")
    with pytest.raises(catjax.CatjaxError, match="no pickled weights") as error:
        catjax.load(old)
    _, _, code, *argv = shlex.split(str(error.value).partition("`converted`: ")[2])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["-c", *argv])
    exec(code, {})
    converted = open_model("converted").params
    assert not converted.pop("output_bias").any()
    jax.tree.map(np.testing.assert_array_equal, converted, expected.params)


@pytest.mark.parametrize("folder", ["bart", "t5", "pegasus"], indirect=True)
def test_older_tokenizer_files_give_the_ids_of_their_own_library(folder, tmp_path, corpus):
    old, text = shutil.copytree(folder, tmp_path / "old"), "The ﬁrst  mayor, Zoë Ng, led 25."
    (old / "tokenizer.json").unlink()
    if folder.name.startswith("bart"):
        Peer(folder).tokenizer.model.save(str(old))
        theirs = transformers.AutoTokenizer.from_pretrained(old).encode
    else:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(record.article for record in corpus["train"][:300]),
            model_prefix=old / "spiece",
            vocab_size=200,
            user_defined_symbols=["<n>"],
            pad_id=0,
            eos_id=1,
            unk_id=2,
            bos_id=-1,
            minloglevel=2,
        )
        pieces = sentencepiece.SentencePieceProcessor(str(old / "spiece.model"))

        def theirs(text):  # PEGASUS shifts its pieces past 103 reserved ids.
            return [i + 103 * folder.name.startswith("pegasus") for i in pieces.encode(text)] + [1]

    ours = Pretrained(str(old)).tokenizer
    assert [*ours.marker_ids, *ours.encode(text), ours.eos_id] == theirs(text)
    assert ours.decode(ours.encode("The mayor led.")) == "The mayor led."
    if folder.name.startswith("pegasus"):
        assert ours.decode(theirs("led.<n>The mayor")) == "led.\nThe mayor"


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        (
            "config.json",
            {"model_type": "led", "architectures": ["LEDModel"]},
            "LEDModel",
        ),
        (
            "config.json",
            {"architectures": ["BartForSequenceClassification"]},
            "SequenceClassification",
        ),
        ("config.json", {"d_model": 32}, "does not fit config.json"),
        ("config.json", "{", "config.json is damaged"),
        ("tokenizer.json", "{}", "tokenizer.json is damaged"),
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("model.safetensors", "junk", "cannot open"),
        ("model.safetensors", None, "no pickled weights"),
    ],
)
def test_what_cannot_be_opened_is_named(folder, tmp_path, file, change, message):
    file = shutil.copytree(folder, tmp_path / "model") / file
    if change is None:
        file.unlink()
    else:
        file.write_text(
            change if isinstance(change, str) else json.dumps(json.loads(file.read_text()) | change)
        )
    with pytest.raises(catjax.CatjaxError, match=message):
        catjax.load(file.parent)
