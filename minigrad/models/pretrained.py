"""`language_model`: loading a published model, with its weights and its tokeniser."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from minigrad import rng
from minigrad.files import PathLike
from minigrad.graph import Array
from minigrad.models.gpt2 import GPT2
from minigrad.models.hub import model_file, read_json
from minigrad.models.language import LanguageModel
from minigrad.models.llama import Llama
from minigrad.models.tokenizer import Tokenizer
from minigrad.safetensors_file import read_arrays
from minigrad.shapes import fits

FAMILIES: dict[str, type[GPT2 | Llama]] = {"gpt2": GPT2, "llama": Llama}


def language_model(source: PathLike) -> LanguageModel:
    """Load a model of the GPT-2 or the Llama family, by its name on the hub or from a folder.

    It computes in float32, and has its `tokenizer`. A download is kept, and needed only once.
    """
    config = read_json(model_file(source, "config.json"))
    kind = config.get("model_type")
    if kind not in FAMILIES or config.get("quantization_config"):
        raise ValueError(
            f"{source} is a {'quantised ' * ('quantization_config' in config)}model of the type "
            f"{kind!r}. language_model loads the types 'gpt2' and 'llama' in floating point, such "
            "as 'distilbert/distilgpt2' and 'HuggingFaceTB/SmolLM2-135M-Instruct'."
        )
    try:
        with rng.rewinding():
            model = FAMILIES[kind](config)
    except KeyError as setting:
        raise ValueError(f"The config.json of {source} lacks {setting}.") from None
    model.tokenizer = Tokenizer.load(source)
    model.end_tokens = end_tokens(source, config.get("eos_token_id"))
    load_weights(model, source)
    return model.eval()


def end_tokens(source: PathLike, default: int | list[int] | None) -> list[int]:
    """Return the tokens that end a text. A chat model may name more than its config.json does."""
    with suppress(FileNotFoundError, ConnectionError):
        default = read_json(model_file(source, "generation_config.json")).get(
            "eos_token_id", default
        )
    return [] if default is None else np.ravel(default).tolist()


def load_weights(model: GPT2 | Llama, source: PathLike) -> None:
    """Fill a model one array at a time, so that no second copy of its weights is ever held."""
    slots = model.named_state()
    waiting = {id(parameter): name for name, parameter in model.named_parameters()}
    for theirs, stored in stored_arrays(source):
        for name, array in model.rename(theirs, stored):
            slot = slots.get(name)
            if slot is None or not fits(slot.shape or (), array.shape):
                raise ValueError(
                    f"The weights of {source} don't fit its config.json: there is no place for "
                    f"{theirs}, of shape {stored.shape}."
                )
            slot.adopt(array)
            waiting.pop(id(slot), None)
    if waiting:
        raise ValueError(f"The weights of {source} lack {', '.join(list(waiting.values())[:5])}.")


def stored_arrays(source: PathLike) -> Iterator[tuple[str, Array]]:
    """Yield a model's arrays, from its one file or from all that its index lists."""
    paths = [model_file(source, "model.safetensors", "model.safetensors.index.json")]
    if paths[0].suffix == ".json":
        names = sorted(set(read_json(paths[0])["weight_map"].values()))
        paths = [model_file(source, name) for name in names]
    for path in paths:
        try:
            yield from read_arrays(path)
        except ValueError as error:
            raise ValueError(f"Couldn't read {path}. {error}") from None
