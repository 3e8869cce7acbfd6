// The browser's half of TextExplorer. Tokens are the user's text, so they are only ever set as text.
const CELL = 48; // pixels of the mosaic for each head

function add(parent, tag, className = "", text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.className = className;
  element.textContent = text;
  return element;
}

const percent = (p) => `${(100 * p).toFixed(p > 0 && p < 0.095 ? 1 : 0)}%`;
const shade = (element, p) => {
  element.style.background = `rgba(37, 99, 235, ${0.06 + 0.94 * p})`;
  element.style.color = p > 0.55 ? "white" : "";
};

function render({ model, el }) {
  const root = add(el, "div", "minigrad-text");
  const caption = add(root, "p");
  const strip = add(root, "div", "chips tokens");
  const columns = add(root, "div", "columns");
  const [left, right] = [add(columns, "div", "heads"), add(columns, "div", "next")];
  add(left, "p", "", "Every head's weights, with blocks across and heads down. Click one.");
  const frame = add(left, "div", "mosaic");
  const [mosaic, marker] = [add(frame, "img"), add(frame, "div", "marker")];
  add(left, "p", "", "The next token, as each block would have guessed it");
  const guesses = add(left, "div", "chips guesses");
  add(right, "p", "", "The next token. Click one to add it.");
  const bars = add(right, "div");
  let reading, length, blocks, reader;

  const weight = (block, head, row, column) =>
    reading.attention.getUint8(((block * reading.heads + head) * length + row) * length + column) / 255;

  function showHead() {
    const [block, head] = model.get("head");
    caption.textContent =
      `What the outlined token reads, in block ${block}, head ${head}. Point at another token.`;
    [...strip.children].forEach((chip, column) => {
      const p = weight(block, head, reader, column);
      shade(chip, p);
      chip.lastChild.textContent = column > reader ? "–" : `${Math.round(100 * p)}%`;
      chip.classList.toggle("reader", column === reader);
    });
    const [across, down] = [100 / blocks, 100 / reading.heads];
    marker.style.cssText = `left:${block * across}%;top:${head * down}%;width:${across}%;height:${down}%`;
  }

  function paintMosaic() {
    const [whole, one] = [document.createElement("canvas"), document.createElement("canvas")];
    [whole.width, whole.height, one.width, one.height] = [blocks * CELL, reading.heads * CELL, length, length];
    const [pen, pixels] = [whole.getContext("2d"), new ImageData(length, length)];
    pen.imageSmoothingEnabled = length > CELL;
    for (let block = 0; block < blocks; block++) {
      for (let head = 0; head < reading.heads; head++) {
        for (let at = 0; at < length * length; at++) {
          const p = weight(block, head, Math.floor(at / length), at % length);
          pixels.data.set([37, 99, 235, 15 + 240 * Math.sqrt(p)], 4 * at);
        }
        one.getContext("2d").putImageData(pixels, 0, 0);
        pen.drawImage(one, block * CELL + 2, head * CELL + 2, CELL - 4, CELL - 4);
      }
    }
    mosaic.src = whole.toDataURL();
    mosaic.alt = "The attention weights of every head";
    frame.style.maxWidth = `${(blocks * 200) / Math.max(reading.heads, 4)}px`;
  }

  function showReading() {
    reading = model.get("reading");
    [length, blocks] = [reading.tokens.length, reading.guesses.length];
    reader = length - 1;
    strip.replaceChildren();
    reading.tokens.forEach(([label, token], position) => {
      const chip = add(strip, "span", "", label);
      add(chip, "small");
      chip.title = `token ${token}, at position ${position}`;
      chip.onpointerenter = () => {
        reader = position;
        showHead();
      };
    });
    guesses.replaceChildren();
    reading.guesses.forEach(([label, p], block) => {
      const chip = add(guesses, "span", "", label);
      add(chip, "small", "", block);
      chip.title = `block ${block}: ${percent(p)}`;
      shade(chip, p);
    });
    paintMosaic();
    showHead();
  }

  function showCandidates() {
    bars.replaceChildren();
    const candidates = model.get("candidates");
    const rest = Math.max(0, 1 - candidates.reduce((sum, [, p]) => sum + p, 0));
    for (const [label, p, token] of [...candidates, ["all others", rest < 1e-9 ? 0 : rest]]) {
      const row = add(bars, token === undefined ? "div" : "button", "candidate");
      add(row, "span", "label", label);
      add(add(row, "span", "track"), "span", "bar").style.width = `${100 * p}%`;
      add(row, "span", "", percent(p));
      if (token !== undefined) row.onclick = () => model.send({ token });
    }
  }

  mosaic.onclick = (event) => {
    const pick = (offset, size, count) => Math.max(0, Math.min(count - 1, Math.floor((count * offset) / size)));
    model.set("head", [pick(event.offsetX, mosaic.width, blocks), pick(event.offsetY, mosaic.height, reading.heads)]);
    model.save_changes();
  };
  model.on("change:reading", showReading);
  model.on("change:candidates", showCandidates);
  model.on("change:head", showHead);
  showReading();
  showCandidates();
}

export default { render };
