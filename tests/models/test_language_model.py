import json
import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from safetensors.numpy import save_file

import minigrad as mg
from minigrad.models import language_model

TOKENS = np.random.default_rng(0).integers(3, size=(2, 70))
TOKENIZER = {
    "model": {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]},
    "pre_tokenizer": {"type": "ByteLevel"},
}
LLAMA = {
    "model_type": "llama", "vocab_size": 3, "hidden_size": 16, "intermediate_size": 8,
    "num_hidden_layers": 2, "num_attention_heads": 4, "max_position_embeddings": 128,
    "eos_token_id": 2,
}  # fmt: skip
GPT2 = {
    "model_type": "gpt2", "vocab_size": 3, "n_embd": 16, "n_layer": 2, "n_head": 4,
    "n_positions": 128,
}  # fmt: skip
LLAMA_3_ROPE = {
    "rope_type": "llama3", "rope_theta": 100.0, "factor": 8.0, "low_freq_factor": 1.0,
    "high_freq_factor": 4.0, "original_max_position_embeddings": 32,
}  # fmt: skip


def write(folder, **files):
    for name, settings in files.items():
        (folder / f"{name}.json").write_text(json.dumps(settings), "utf-8")


@pytest.fixture
def folder(tmp_path):
    """A Llama with no blocks."""
    config = LLAMA | {"num_hidden_layers": 0, "tie_word_embeddings": True}
    write(tmp_path, config=config, tokenizer=TOKENIZER)
    weights = {"model.embed_tokens.weight": np.eye(3, 16), "model.norm.weight": np.ones(16)}
    save_file(weights, tmp_path / "model.safetensors")
    return tmp_path


def test_a_folder_gives_a_model_with_its_tokeniser_and_end_tokens(folder):
    model = language_model(folder)
    assert_allclose(
        model(np.array([model.tokenizer.encode("abb")])), [[[0, 0, 4], [0, 4, 0]]], 1e-4
    )
    assert (model.complete("a", 3), model.end_tokens) == ("aaa", [2])
    write(folder, generation_config={"eos_token_id": [0, 2]})
    assert language_model(str(folder)).complete("a", 3) == ""


def test_the_chat_format_is_read_from_either_place_and_kept_in_a_sandbox(folder):
    def formatted():
        return language_model(folder).tokenizer.format_chat([{"role": "user", "content": "{{a}}"}])

    with pytest.raises(ValueError, match="no chat format"):
        formatted()
    write(folder, tokenizer_config={"bos_token": {"content": "<s>"}})
    (folder / "chat_template.jinja").write_text("{{bos_token + messages[0].content}}", "utf-8")
    assert formatted() == "<s>{{a}}"
    write(folder, tokenizer_config={"chat_template": "{{ messages.clear() }}"})
    with pytest.raises(Exception, match="unsafe"):
        formatted()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "bert"}, "type 'bert'"),
        ({"quantization_config": {"bits": 4}}, "quantised"),
        ({"hidden_act": "relu"}, "hidden_act='relu'"),
        ({"rope_scaling": {"type": "yarn"}}, "rope_type='yarn'"),
        ({"hidden_size": 8}, "no place for model.embed_tokens.weight"),
        ({"tie_word_embeddings": False}, "lack head.weight"),
        ({"model_type": "gpt2"}, "lacks 'n_embd'"),
    ],
)
def test_a_model_that_would_compute_something_else_is_refused(folder, change, message):
    write(folder, config=json.loads((folder / "config.json").read_bytes()) | change)
    with pytest.raises(ValueError, match=message):
        language_model(folder)


def test_missing_and_damaged_files_are_named(folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-9])
    with pytest.raises(ValueError, match=r"model\.safetensors.*cut short"):
        language_model(folder)
    weights.unlink()
    with pytest.raises(FileNotFoundError, match=r"has no model\.safetensors"):
        language_model(folder)
    with pytest.raises(FileNotFoundError, match="neither a folder nor"):
        language_model(folder / "config.json")


def test_offline_it_says_what_it_needs(tmp_path):
    program = "import minigrad as mg; mg.models.language_model('distilbert/distilgpt2')"
    env = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    run = subprocess.run([sys.executable, "-c", program], env=env, capture_output=True, text=True)
    assert "ConnectionError: Couldn't download config.json from distilbert/" in run.stderr


def assert_same_model(source, tokens, count):
    import torch
    from transformers import AutoModelForCausalLM

    theirs = AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    ours, given = language_model(source), torch.tensor(tokens)
    assert_allclose(ours(tokens), theirs(given).logits.detach().numpy(), rtol=1e-5, atol=1e-3)
    assert ours.can_cache()
    mask = torch.ones_like(given)
    text = theirs.generate(given, attention_mask=mask, max_new_tokens=count, do_sample=False)
    assert ours.generate(tokens, count).tolist() == text[:, tokens.shape[1] :].tolist()


@pytest.mark.peer
@pytest.mark.parametrize(
    "config",
    [
        GPT2,
        GPT2 | {"n_inner": 5, "activation_function": "gelu", "tie_word_embeddings": False},
        LLAMA | {"num_key_value_heads": 2, "tie_word_embeddings": True},
        LLAMA | {"head_dim": 8, "attention_bias": True, "mlp_bias": True},
        LLAMA | {"head_dim": 16, "rope_parameters": LLAMA_3_ROPE},
        LLAMA | {"rope_parameters": {"rope_type": "linear", "factor": 2.0, "rope_theta": 50.0}},
    ],
)
def test_each_design_matches_transformers_when_saved_in_shards_of_bfloat16(config, tmp_path):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    torch.manual_seed(0)
    settings = config | {"bos_token_id": None, "eos_token_id": None}
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(**settings))
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    model.bfloat16().save_pretrained(tmp_path, max_shard_size="2KB")
    write(tmp_path, tokenizer=TOKENIZER)
    assert_same_model(tmp_path, TOKENS, 10)


@pytest.mark.peer
@pytest.mark.slow
@pytest.mark.parametrize("name", ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_scores_and_greedy_text_match_transformers(name):
    tokens = mg.models.Tokenizer.load(name).encode(mg.data.austen()[:400])
    assert_same_model(name, np.array([tokens]), 40)


@pytest.mark.peer
@pytest.mark.slow
def test_smollm2_chats_in_its_own_format():
    from transformers import AutoTokenizer

    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    chat = mg.models.Chat(language_model(name))
    assert chat.say("What is the capital of France?") == "The capital of France is Paris."
    assert "Rome" in chat.say("And of Italy?")
    theirs = AutoTokenizer.from_pretrained(name).apply_chat_template(
        chat.messages[:3], add_generation_prompt=True, return_dict=True
    )
    assert chat.tokenizer.encode_chat(chat.messages[:3]) == theirs["input_ids"]
