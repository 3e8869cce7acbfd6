// The browser's half of Upload: send the chosen file a piece at a time, as the kernel asks for it.
const PIECE = 1 << 20;

function render({ model, el }) {
  const chooser = el.appendChild(document.createElement("input"));
  Object.assign(chooser, { type: "file", accept: "image/*", hidden: true });
  const button = el.appendChild(document.createElement("button"));
  button.className = "jupyter-button";
  button.textContent = "Upload a photo";
  button.style.cssText = "width:126px;height:28px;margin:2px";
  button.onclick = () => chooser.click();

  let file = null;
  async function sendFrom(start) {
    const { name, size } = file;
    const piece = await file.slice(start, start + PIECE).arrayBuffer();
    model.send({ name, size, start }, undefined, [piece]);
  }

  chooser.onchange = () => {
    file = chooser.files[0];
    chooser.value = ""; // so that the same file can be chosen again
    if (file) sendFrom(0);
  };
  model.on("msg:custom", (reply) => {
    if (file) sendFrom(reply.next);
  });
}

export default { render };
