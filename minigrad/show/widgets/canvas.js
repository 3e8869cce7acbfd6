// The browser's half of Canvas: show the picture, and report the pointer without flooding the kernel.
function render({ model, el }) {
  const image = el.appendChild(document.createElement("img"));
  image.className = "minigrad-canvas";
  image.draggable = false;

  function paint() {
    const earlier = image.src;
    image.style.cssText = `display:block;width:${model.get("width")}px;max-width:100%;cursor:crosshair`;
    image.src = URL.createObjectURL(new Blob([model.get("picture")], { type: "image/png" }));
    URL.revokeObjectURL(earlier);
  }

  function describe(kind, event) {
    const box = image.getBoundingClientRect();
    const fraction = (offset, size) => Math.min(Math.max(offset / size, 0), 0.999999);
    return { kind, x: fraction(event.clientX - box.left, box.width), y: fraction(event.clientY - box.top, box.height) };
  }

  let isWaiting = false;
  let latestMove = null;
  function sendMove() {
    if (isWaiting || !latestMove) return;
    model.send(latestMove);
    [isWaiting, latestMove] = [true, null];
  }

  image.onpointermove = (event) => {
    latestMove = describe("move", event);
    sendMove();
  };
  image.onpointerleave = () => {
    latestMove = { kind: "move", x: -1, y: -1 };
    sendMove();
  };
  image.onclick = (event) => model.send(describe("click", event));
  model.on("msg:custom", (reply) => {
    if (reply.handled === "move") isWaiting = false;
    sendMove();
  });
  model.on("change:picture", paint);
  model.on("change:width", paint);
  paint();
  return () => URL.revokeObjectURL(image.src);
}

export default { render };
