// The browser's half of Pad: draw at once, and send the ink without flooding the kernel.
const SIDE = 224;
const PEN = 18; // about as thick, for a digit that fills most of the pad, as MNIST's strokes

function render({ model, el }) {
  const paper = el.appendChild(document.createElement("canvas"));
  paper.className = "minigrad-pad";
  paper.width = paper.height = SIDE;
  paper.setAttribute("aria-label", "Paper to draw on");
  paper.style.cssText =
    "display:block;width:100%;background:white;outline:1px solid #888;outline-offset:-1px;cursor:crosshair;touch-action:none";
  const clear = el.appendChild(document.createElement("button"));
  clear.className = "jupyter-button";
  clear.textContent = "Clear";
  clear.style.cssText = "width:100%;height:28px;margin:4px 0";
  el.style.flex = "none";

  const pen = paper.getContext("2d", { willReadFrequently: true });
  Object.assign(pen, { lineWidth: PEN, lineCap: "round", lineJoin: "round" });

  let isWaiting = false;
  let hasChanged = false;
  function send() {
    if (isWaiting || !hasChanged) return;
    const { data } = pen.getImageData(0, 0, SIDE, SIDE);
    const opacity = Uint8Array.from({ length: SIDE * SIDE }, (_, pixel) => data[4 * pixel + 3]);
    model.send({ kind: "ink" }, undefined, [opacity.buffer]);
    [isWaiting, hasChanged] = [true, false];
  }

  let last = null;
  function drawTo(event) {
    const box = paper.getBoundingClientRect();
    const point = [((event.clientX - box.left) * SIDE) / box.width, ((event.clientY - box.top) * SIDE) / box.height];
    pen.beginPath();
    pen.moveTo(...(last ?? [point[0] + 0.01, point[1]])); // a line of no length would leave no dot
    pen.lineTo(...point);
    pen.stroke();
    [last, hasChanged] = [point, true];
    send();
  }

  paper.onpointerdown = (event) => {
    if (event.button !== 0 || !event.isPrimary) return;
    paper.setPointerCapture(event.pointerId);
    drawTo(event);
  };
  paper.onpointermove = (event) => {
    if (last && event.isPrimary) drawTo(event);
  };
  paper.onlostpointercapture = () => {
    last = null;
  };
  clear.onclick = () => {
    pen.clearRect(0, 0, SIDE, SIDE);
    hasChanged = true;
    send();
  };
  model.on("msg:custom", () => {
    isWaiting = false;
    send();
  });
}

export default { render };
