"""What chapter 16 promises of its transformer, held on the notebook's own cells."""

import re

import matplotlib.pyplot as plt
import pytest

from minigrad.course import catalog, editions


def run_cells(seed, *marks):
    """Run the chapter's imports, then the one cell that holds each mark, with another seed."""
    chapter, names = catalog.chapter("16_attention"), {"plot_curves": lambda *args: None}
    code = [cell.source for cell in editions.edition(chapter).cells if cell.cell_type == "code"]
    exec(f"{chapter.imports}\nfrom minigrad import course", names)
    for mark in marks:
        (source,) = (source for source in code if mark in source)
        exec(re.sub(r"(manual_seed|default_rng)\(0\)", rf"\1({seed})", source), names)
    return names


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 6))]
)
def test_the_transformer_reverses_held_out_sentences(seed, capsys):
    names = run_cells(seed, "mg.fit(", "Held-out accuracy")
    assert set(map(bytes, names["train"])).isdisjoint(map(bytes, names["held_out"]))
    assert float(re.search(r"Held-out accuracy: ([\d.]+)%", capsys.readouterr().out)[1]) >= 95


def test_show_draws_the_maps_of_each_block():
    plt.close("all")
    run_cells(0, "mg.fit(", "in enumerate(model.blocks)")
    titles = [plt.figure(number).texts[0].get_text() for number in plt.get_fignums()]
    plt.close("all")
    assert titles == [f"Block {n}: one channel for each head  (2 × 2 × 12 × 12)" for n in (0, 1)]
