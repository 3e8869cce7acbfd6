"""Writing and tokenising text, beside Hugging Face's libraries. It downloads 620 MB, once."""

from __future__ import annotations

import itertools
import json
import random
import resource
import string
import sys
import time
from statistics import median
from typing import Any

import numpy as np

import minigrad as mg
from benchmarks.reporting import in_own_process, median_seconds, print_table
from minigrad.models.hub import model_file

MODELS = ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"]
PROMPT = "Once upon a time, in a small village by the sea, there lived"
COUNT, LONG_COUNT, ROUNDS = 64, 500, 3


def writing(name: str, library: str) -> dict[str, Any]:
    """Time whole calls of `generate`, reading the prompt included, after one to warm up."""
    prompts = np.array([mg.models.Tokenizer.load(name).encode(PROMPT)])
    if library == "minigrad":
        ours = mg.models.language_model(name)

        def write() -> list[int]:
            return ours.generate(prompts, COUNT, stop=())[0].tolist()
    else:
        import torch
        from transformers import AutoModelForCausalLM

        theirs = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        theirs.generation_config.eos_token_id = None

        def write() -> list[int]:
            text = theirs.generate(torch.tensor(prompts), max_new_tokens=COUNT, do_sample=False)
            return text[0, prompts.shape[1] :].tolist()

    start = time.perf_counter()
    tokens = write()
    first = time.perf_counter() - start
    return {"tokens": tokens, "first": first, "seconds": median_seconds(write, 0, least=2)}


def growing(name: str) -> list[float]:
    """Return the time for a token early and late in a long text, and the process's peak memory."""
    model, times = mg.models.language_model(name), []
    model.complete(PROMPT, LONG_COUNT, stop=(), stream=lambda _: times.append(time.perf_counter()))
    gaps = 1000 * np.diff(times)
    early, late = np.median(gaps[:50]), np.median(gaps[-50:])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    weights = sum(parameter.data.nbytes for parameter in model.parameters())
    return [early, late, late / early, peak / 1e6, peak / weights]


def tokenising(name: str) -> list[tuple[object, ...]]:
    import tokenizers

    ours = mg.models.Tokenizer.load(name)
    theirs = tokenizers.Tokenizer.from_file(str(model_file(name, "tokenizer.json")))
    prose, draw = mg.data.austen()[: 10**6], random.Random(0)
    # Each copy has its letters shifted, or it would bring no word that hadn't been seen already.
    letters = string.ascii_lowercase
    shifted = (
        prose.translate(str.maketrans(letters, letters[n:] + letters[:n])) for n in range(10)
    )
    texts = {
        "1 MB of prose": prose,
        "10 MB, in ten alphabets": "".join(shifted),
        "a word of 0.1 MB": "".join(draw.choices(letters, k=10**5)),
        "a word of 1 MB": "".join(draw.choices(letters, k=10**6)),
    }
    rows = []
    for label, text in texts.items():
        results, seconds = [], []
        for encode in (ours.encode, lambda text: theirs.encode(text).ids):
            start = time.perf_counter()
            results.append(encode(text))
            seconds.append(time.perf_counter() - start)
        assert results[0] == results[1]
        rows.append((name, label, *seconds))
    return rows


def main() -> None:
    # First, while this process is small: a child's peak memory starts from its parent's.
    print_table(
        f"A text of {LONG_COUNT} tokens",
        ["model", "first 50, ms each", "last 50", "ratio", "peak MB", "peak / weights"],
        [(name, *in_own_process(__name__, name)) for name in MODELS],
    )
    rows = []
    for name in MODELS:
        rounds = [
            [in_own_process(__name__, name, library) for library in ("minigrad", "transformers")]
            for _ in range(ROUNDS)
        ]
        assert rounds[0][0]["tokens"] == rounds[0][1]["tokens"]
        for call, key in [("first", "first"), ("later", "seconds")]:
            sides = zip(*rounds, strict=True)
            ours, theirs = (COUNT / median(each[key] for each in side) for side in sides)
            rows.append((name, call, ours, theirs, ours / theirs))
    header = ["model", "call", "minigrad", "transformers", "speed"]
    print_table(f"Tokens a second, writing {COUNT} greedily in float32", header, rows)
    header = ["tokeniser", "text", "minigrad, s", "tokenizers, s"]
    print_table("Tokenising", header, itertools.chain(*map(tokenising, MODELS)))


if __name__ == "__main__":
    print(json.dumps(writing(*sys.argv[1:]) if sys.argv[2:] else growing(sys.argv[1])))
