"""`Chat`: a conversation with a language model."""

from __future__ import annotations

from typing import Any

import numpy as np

from minigrad.models.language import LanguageModel
from minigrad.replaceable import replaceable


class Chat:
    """Keeps the `messages` so far, and has a model reply in up to `count` tokens.

    `system` is an instruction that stays at the top. The other settings are `generate`'s.
    """

    def __init__(
        self, model: LanguageModel, system: str | None = None, count: int = 200, **settings: Any
    ) -> None:
        self.model, self.tokenizer = model, model.require_tokenizer()
        self.count, self.settings = count, settings
        self.system = [] if system is None else [{"role": "system", "content": system}]
        self.messages: list[dict[str, str]] = []

    @property
    def room(self) -> int:
        """The most tokens that a prompt may have, if the longest reply is to fit after it."""
        return self.model.context - self.count

    def write(self, prompt: list[int]) -> list[int]:
        """Return the tokens that the model writes after these, without any end token."""
        written = self.model.generate(np.array([prompt]), self.count, **self.settings)
        return [token for token in written[0].tolist() if token not in self.model.end_tokens]

    @replaceable
    def say(self, text: str) -> str:
        """Return the model's reply to `text`, and add both to the list `self.messages`.

        A message is a dict such as {"role": "user", "content": text}. A reply has the role
        "assistant". The model is shown the list `self.system`, the earlier messages, and the new
        one. `self.tokenizer.encode_chat(messages)` makes the prompt, a list of tokens.
        `self.write(prompt)` gives the reply's tokens, and `self.tokenizer.decode(tokens)` its text.

        While the prompt is longer than `self.room`, leave the oldest question and its reply out
        of it, if there is one. They stay in `self.messages`, which changes only once `self.write`
        has succeeded.
        """
        question = {"role": "user", "content": text}
        earlier = self.messages
        prompt = self.tokenizer.encode_chat([*self.system, *earlier, question])
        while len(prompt) > self.room and earlier:
            earlier = earlier[2:]
            prompt = self.tokenizer.encode_chat([*self.system, *earlier, question])
        reply = self.tokenizer.decode(self.write(prompt))
        self.messages += [question, {"role": "assistant", "content": reply}]
        return reply

    def __repr__(self) -> str:
        lines = [f"{each['role']}: {each['content']}" for each in self.system + self.messages]
        return "\n".join(lines) or "<an empty Chat>"
