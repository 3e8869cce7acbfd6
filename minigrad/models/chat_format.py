"""A chat model's own way of writing a conversation as one text."""

from __future__ import annotations

import functools
import time
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from minigrad.files import PathLike
from minigrad.models.hub import model_file, read_json


class ChatFormat:
    """The Jinja template that comes with a model. It is read when it is first called."""

    def __init__(self, source: PathLike) -> None:
        self.source = source

    @functools.cached_property
    def settings(self) -> dict[str, Any]:
        """The tokeniser's settings, with its "chat_template" wherever that is kept."""
        try:
            settings = read_json(model_file(self.source, "tokenizer_config.json"))
            if not settings.get("chat_template"):
                path = model_file(self.source, "chat_template.jinja")
                settings["chat_template"] = path.read_text(encoding="utf-8")
        except FileNotFoundError:
            raise ValueError(
                f"{self.source} has no chat format: it was trained to continue a text, not to "
                "reply to one. Use its generate method, or a model with Instruct in its name."
            ) from None
        return settings

    def __call__(self, messages: Sequence[Mapping[str, str]]) -> str:
        # A template is a program that a stranger wrote, so it runs in Jinja's sandbox.
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        if not all(isinstance(m, Mapping) and {"role", "content"} <= m.keys() for m in messages):
            raise TypeError('A conversation is a list, as in [{"role": "user", "content": "Hi"}].')
        template = self.settings["chat_template"]
        if isinstance(template, list):
            template = {each["name"]: each["template"] for each in template}["default"]
        marks = {
            name: value["content"] if isinstance(value, dict) else value
            for name, value in self.settings.items()
            if name.endswith("_token") and value
        }
        jinja = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        return jinja.from_string(template).render(
            messages=messages,
            add_generation_prompt=True,
            raise_exception=refuse,
            strftime_now=time.strftime,
            **marks,
        )


def refuse(reason: str) -> NoReturn:
    """Stop a template that objects to a conversation."""
    raise ValueError(f"The model's chat format refuses this conversation: {reason}")
