"""A language model at work on a prompt: its tokens, its attention, and what it would write next."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import anywidget
import ipywidgets
import numpy as np
import traitlets
from matplotlib.figure import Figure

from minigrad.context import looking
from minigrad.executor import Executor
from minigrad.graph import Array, constant
from minigrad.models.language import LanguageModel
from minigrad.models.sampling import token_probabilities
from minigrad.nn.modes import in_mode
from minigrad.show.output import png_of
from minigrad.show.tokens import visible
from minigrad.show.widgets.dashboard import Dashboard, button

MOST_TOKENS, CANDIDATES = 64, 10


class Reading(NamedTuple):
    """What a model made of some tokens."""

    attention: Array  # (blocks, heads, token that reads, token that is read)
    scores: Array  # (blocks, vocabulary), for the token after the last


@looking
def read(model: Any, tokens: list[int]) -> Reading:
    """Run a model once, and keep every head's weights and every block's scores."""
    maps: list[Array] = []
    with ExitStack() as hooks:
        for block in model.blocks:
            layer = block.attention.maps
            hooks.enter_context(layer.register_forward_hook(lambda *seen: maps.append(seen[2][0])))
        scores = in_mode(model, False, model.layer_scores, constant(np.array([tokens])))
        values = Executor(scores).run()
    return Reading(np.array(maps), values[0])


class TextPanels(anywidget.AnyWidget):  # type: ignore[misc]
    """The pictures. The browser has every head's weights, so pointing needs no kernel."""

    _esm = Path(__file__).with_name("text_explorer.js").read_text(encoding="utf-8")
    _css = Path(__file__).with_name("text_explorer.css").read_text(encoding="utf-8")
    reading = traitlets.Dict().tag(sync=True)
    candidates: Any = traitlets.List().tag(sync=True)  # of [label, probability, token]
    head = traitlets.List([0, 0]).tag(sync=True)  # [block, head]


class TextExplorer(Dashboard):
    """Type a prompt, and see its tokens, any head's attention, and the model's next token.

    The model needs a `tokenizer`. `head` is the (block, head) to show first.
    """

    def __init__(
        self, model: LanguageModel, prompt: str = "Once upon a", head: tuple[int, int] = (0, 0)
    ) -> None:
        self.model, self.tokenizer = model, model.require_tokenizer()
        self.random = np.random.default_rng()
        if not prompt:
            raise ValueError("The prompt is empty, and a model needs one token to start from.")
        blocks, heads = len(model.blocks), model.blocks[0].attention.heads
        if head[0] not in range(blocks) or head[1] not in range(heads):
            raise ValueError(f"There is no head {head} in {blocks} blocks of {heads} heads.")
        self.prompt = ipywidgets.Textarea(prompt, rows=2, layout={"width": "auto", "flex": "1"})
        wide = {"style": {"description_width": "initial"}, "step": 0.05}
        self.temperature = ipywidgets.FloatSlider(
            1, min=0.05, max=2, description="temperature", **wide
        )
        self.top_p = ipywidgets.FloatSlider(1, min=0.05, max=1, description="top-p", **wide)
        self.note, self.panels = ipywidgets.Label(), TextPanels(head=list(map(int, head)))
        for slider in (self.temperature, self.top_p):
            slider.observe(lambda _: self.show_candidates(), "value")
        self.panels.on_msg(lambda _, message, buffers: self.append(message["token"]))
        self.read_prompt()
        entry = [self.prompt, button("Read", self.read_prompt), self.note]
        controls = [self.temperature, self.top_p, button("Draw a token", self.draw_token, 120)]
        super().__init__([ipywidgets.HBox(entry), ipywidgets.HBox(controls), self.panels])

    def label(self, token: Any) -> str:
        """Return a token's text, as it is shown."""
        return visible(self.tokenizer.label(token))

    def read_prompt(self) -> None:
        """Run the model on the prompt, or on its end if it is too long."""
        tokens = self.tokenizer.encode(self.prompt.value)
        if not tokens:
            self.note.value = "Type some text. Below is the last prompt."
            return
        self.text = self.prompt.value
        self.tokens = tokens[-min(MOST_TOKENS, self.model.context) :]
        self.note.value = f"{len(tokens)} tokens" + (
            f": only the last {len(self.tokens)} are read" if self.tokens != tokens else ""
        )
        self.reading = read(self.model, self.tokens)
        layers = (token_probabilities(row, 1.0, 1.0) for row in self.reading.scores)
        self.panels.reading = {
            "tokens": [[self.label(token), token] for token in self.tokens],
            "heads": self.reading.attention.shape[1],
            "attention": (255 * self.reading.attention).round().astype(np.uint8).tobytes(),
            "guesses": [[self.label(row.argmax()), float(row.max())] for row in layers],
        }
        self.show_candidates()

    def probabilities(self) -> Array:
        """Return each token's chance of being drawn next, as the sliders stand."""
        scores = self.reading.scores[-1].astype(np.float64)
        return token_probabilities(scores, self.temperature.value, self.top_p.value)

    def show_candidates(self) -> None:
        """Show the likeliest next tokens."""
        chances = self.probabilities()
        best = np.argsort(-self.reading.scores[-1])[:CANDIDATES].tolist()
        self.panels.candidates = [[self.label(t), float(chances[t]), t] for t in best]

    def draw_token(self) -> None:
        """Add a token at random. The library's own generator is left alone."""
        chances = self.probabilities()
        self.append(int(self.random.choice(len(chances), p=chances / chances.sum())))

    def append(self, token: int) -> None:
        """Add a token's text to the prompt that was last read, and read that."""
        self.prompt.value = self.text + self.tokenizer.decode([token])
        self.read_prompt()

    def still(self) -> bytes:
        figure = Figure(figsize=(9, 4), layout="constrained")
        matrix, bars = figure.subplots(1, 2)
        block, head = self.panels.head
        labels, places = [self.label(token) for token in self.tokens], range(len(self.tokens))
        text = {"parse_math": False, "size": min(9, 220 / len(labels))}
        matrix.imshow(self.reading.attention[block, head], "Blues", vmin=0, vmax=1)
        matrix.set_xticks(places, labels, rotation=90, **text)
        matrix.set_yticks(places, labels, **text)
        matrix.set(xlabel="token that is read", ylabel="token that reads")
        matrix.set_title(f"Block {block}, head {head}", size=10)
        names, chances, _ = zip(*self.panels.candidates, strict=True)
        bars.barh(range(len(names)), chances, color="#2563eb")
        bars.set_yticks(range(len(names)), names, parse_math=False)
        bars.set(xlabel="probability of coming next", ylim=(len(names) - 0.4, -0.6))
        return png_of(figure)
