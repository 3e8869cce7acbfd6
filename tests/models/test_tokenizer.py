import json
import random
import unicodedata
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg
from minigrad.models import Tokenizer
from minigrad.models.bpe import apply_merges, apply_merges_by_heap, learn_merges
from minigrad.models.hub import model_file

PROSE = mg.data.austen()[:5000]
SPACES = " \t\n\r\x0b\x0c\x1c\x1f\x85\xa0\u2003\u2028\u200b\u3000\ufeff"
FRAGMENTS = [*SPACES, "  ", "\n\n", "'s", "'LL", "'", "the", " é", "12345", "٣½", "😀", "\x00\x04"]
FRAGMENTS += ["<|endoftext|>", "<|im_end|>", "<|im_", "日本語", "e\u0301", "=>", "__"]
LLAMA_3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def awkward_texts():
    draw = random.Random(0)
    # Libraries differ on characters that are newer than their tables, so these are old ones.
    category = unicodedata.ucd_3_2_0.category
    old = [c for c in map(chr, range(0x20100)) if category(c) not in ("Cn", "Cs")]
    for _ in range(200):
        yield "".join(draw.choices(old, k=20))
        yield "".join(draw.choices(old[:2000] + FRAGMENTS * 50, k=40))
        yield "".join(draw.choices([*SPACES, " ", " ", "a", "1"], k=12))
    yield from ["", " " * 3000, "a" * 3001, "".join(draw.choices("etaoinshr", k=5000))]
    yield from (path.read_text("utf-8") for path in Path(mg.nn.__file__).parent.glob("*.py"))


def test_any_text_comes_back_whole():
    tokenizer = Tokenizer.train(PROSE, 300, special=["<|im_end|>"])
    assert len(tokenizer) == 301
    assert tokenizer.encode("a<|im_end|>") == [97, 300]
    for text in awkward_texts():
        assert tokenizer.decode(tokenizer.encode(text)) == text


def test_long_words_are_merged_as_short_ones_are():
    draw = random.Random(0)
    words = [bytes(draw.choices(b"aab", k=draw.randrange(40))) for _ in range(200)]
    merges = learn_merges(dict.fromkeys(words[:20], 1), 30)
    ranks = {pair: rank for rank, pair in enumerate(merges)}
    for word in words:
        assert apply_merges_by_heap(word, ranks) == apply_merges(word, ranks)


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda t: t.encode(["a", "b"]), TypeError, "one str"),
        (lambda t: t.decode(np.array([[1, 2]])), TypeError, r"add \[0\]"),
        (lambda t: t.decode([-1]), ValueError, "no token -1"),
        (lambda t: t.format_chat([]), ValueError, "no chat format"),
        (lambda t: t.train("text", 100), ValueError, "256 bytes"),
    ],
)
def test_misuse_is_explained(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse(Tokenizer([]))


def assert_same_tokens(source):
    import tokenizers

    theirs = tokenizers.Tokenizer.from_file(str(model_file(source, "tokenizer.json")))
    ours = Tokenizer.load(source)
    for text in [PROSE, *awkward_texts()]:
        tokens = theirs.encode(text).ids
        assert ours.encode(text) == tokens, ascii(text[:200])
        assert ours.decode(tokens[:-1]) == theirs.decode(tokens[:-1], skip_special_tokens=False)


@pytest.mark.peer
@pytest.mark.slow
@pytest.mark.parametrize("name", ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_tokens_equal_those_of_the_tokenizers_package(name):
    assert_same_tokens(name)


@pytest.mark.peer
def test_a_tokeniser_laid_out_as_llama_3s_is_gives_the_same_tokens_too(tmp_path):
    from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors, trainers

    theirs = Tokenizer(models.BPE(ignore_merges=True))
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    to_words = pre_tokenizers.Split(Regex(LLAMA_3_WORDS), "isolated")
    theirs.pre_tokenizer = pre_tokenizers.Sequence([to_words, to_bytes])
    theirs.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(vocab_size=600, initial_alphabet=to_bytes.alphabet())
    theirs.train_from_iterator([PROSE], trainer)
    theirs.add_special_tokens(["<s>", "<|im_end|>"])
    start = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 600)])
    theirs.post_processor = processors.Sequence([processors.ByteLevel(), start])
    theirs.save(str(tmp_path / "tokenizer.json"))
    assert_same_tokens(tmp_path)


BYTE_LEVEL = {"model": {"vocab": {}, "merges": []}, "pre_tokenizer": {"type": "ByteLevel"}}


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (json.dumps(BYTE_LEVEL | {"pre_tokenizer": {"type": "Metaspace"}}), "SentencePiece"),
        (json.dumps(BYTE_LEVEL | {"normalizer": {"type": "NFC"}}), "normalizer"),
        ('{"model": {"vo', "cut short"),
        ("{}", "doesn't describe"),
    ],
)
def test_a_file_that_would_give_other_tokens_is_refused(tmp_path, file, message):
    (tmp_path / "tokenizer.json").write_text(file, "utf-8")
    with pytest.raises(ValueError, match=message):
        Tokenizer.load(tmp_path)
