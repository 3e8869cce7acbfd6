"""A model of SmolLM2's design that needs no download."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from minigrad import nn
from minigrad.graph import Variable
from minigrad.models.llama import Llama
from minigrad.models.tokenizer import Tokenizer

START, END = "<|im_start|>", "<|im_end|>"


def chat_format(messages: Sequence[Mapping[str, str]]) -> str:
    """Write each message between two special tokens, and begin the assistant's."""
    turns = (f"{START}{each['role']}\n{each['content']}{END}\n" for each in messages)
    return f"{''.join(turns)}{START}assistant\n"


def small_llama() -> Llama:
    """Return a small Llama with random weights, and a token for each byte."""
    tokenizer = Tokenizer([], special=[START, END], chat_format=chat_format)
    model = Llama(
        {
            "vocab_size": len(tokenizer),
            "max_position_embeddings": 2048,
            "hidden_size": 48,
            "intermediate_size": 128,
            "num_hidden_layers": 4,
            "num_attention_heads": 6,
            "num_key_value_heads": 2,
        }
    )
    model.tokenizer, model.end_tokens = tokenizer, tokenizer.encode(END)
    model.tokens.weight.data = nn.init.normal((len(tokenizer), 48))
    model(Variable("tokens", (1, 1)))  # each layer draws its weights when it sees its first input
    return model.eval()
