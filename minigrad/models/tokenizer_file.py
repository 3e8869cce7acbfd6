"""Reading `tokenizer.json`, the file in which Hugging Face's libraries keep a tokeniser."""

from __future__ import annotations

from typing import Any

from minigrad.files import PathLike
from minigrad.models.hub import model_file, read_json

# An English contraction, or a run of letters, of digits, of other marks, or of spaces.
GPT2_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"

# The file spells a byte that prints as itself, and each of the others as a character from 256 on.
PRINTABLE = {*range(33, 127), *range(161, 173), *range(174, 256)}
UNPRINTABLE = dict(enumerate(sorted(set(range(256)) - PRINTABLE), start=256))

UNSUPPORTED = [
    "normalizer", "continuing_subword_prefix", "end_of_word_suffix", "add_prefix_space", "invert",
    "lstrip", "rstrip", "single_word",
]  # fmt: skip


def read_tokenizer(source: PathLike) -> dict[str, Any]:
    """Return the arguments of the `Tokenizer` that a model's file describes."""
    path = model_file(source, "tokenizer.json")
    file = read_json(path)
    try:
        return arguments(file)
    except NotImplementedError as feature:
        raise ValueError(
            f"The tokeniser of {source} uses {feature}. minigrad reads byte-level byte-pair "
            "encoding, as in GPT-2, SmolLM2 and Llama 3."
        ) from None
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path} doesn't describe a tokeniser ({error!r}).") from None


def arguments(file: dict[str, Any]) -> dict[str, Any]:
    """Translate the file, or raise NotImplementedError with the name of what can't be."""
    model, added = file["model"], file.get("added_tokens", [])
    cutters = steps(file.get("pre_tokenizer"), "pretokenizers")
    if "merges" not in model or not any(step["type"] == "ByteLevel" for step in cutters):
        raise NotImplementedError("pieces that are not made of bytes, as SentencePiece's are")
    for settings in [file, model, *cutters, *added]:
        for name in UNSUPPORTED:
            if settings.get(name):
                raise NotImplementedError(f"the setting {name}")
    known = {token: as_bytes(text) for text, token in model["vocab"].items() if is_spelled(text)}
    piece_of = {text: known[token] for text, token in model["vocab"].items() if token in known}
    known |= {each["id"]: each["content"].encode() for each in added}
    pairs = (merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"])
    return {
        "merges": [(piece_of[left], piece_of[right]) for left, right in pairs],
        "pieces": [known.get(token, b"") for token in range(max(known) + 1)],
        "special": [each["content"] for each in added],
        "patterns": [pattern(step) for step in cutters if step.get("use_regex", True)],
        "prefix": prefix(steps(file.get("post_processor"), "processors")),
        "keeps_known_words": model.get("ignore_merges", False),
    }


def is_spelled(text: str) -> bool:
    """Tell whether a text spells bytes. A special token's may not."""
    return max(text, default="") <= chr(max(UNPRINTABLE))


def as_bytes(text: str) -> bytes:
    """Return the bytes that the file spells as `text`."""
    return text.translate(UNPRINTABLE).encode("latin-1")


def steps(stage: dict[str, Any] | None, key: str) -> list[dict[str, Any]]:
    """Return the steps of a stage, which may have none, one, or a list of them under `key`."""
    return [] if stage is None else stage.get(key, [stage])


def pattern(step: dict[str, Any]) -> str:
    """Return the regular expression by which one step cuts a text."""
    match step:
        case {"type": "ByteLevel"}:
            return GPT2_WORDS
        case {"type": "Digits", "individual_digits": individual}:
            return r"\p{N}" if individual else r"\p{N}+"
        case {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": expression}}:
            return expression
    raise NotImplementedError(f"a pre-tokeniser of the type {step['type']}")


def prefix(processors: list[dict[str, Any]]) -> list[int]:
    """Return the tokens that the file puts before every text."""
    tokens = []
    for step in (step for step in processors if step["type"] == "TemplateProcessing"):
        *before, last = step["single"]
        if "Sequence" not in last:
            raise NotImplementedError("a token after every text")
        for part in before:
            tokens += step["special_tokens"][part["SpecialToken"]["id"]]["ids"]
    return tokens
