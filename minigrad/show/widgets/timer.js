// The browser's half of Timer. The timer belongs to the view, so it ends when the output is cleared
// and starts again when the page is reloaded.
const PAUSE = 30; // milliseconds from the end of one tick to the next

function render({ model }) {
  let timer;
  function schedule() {
    clearTimeout(timer);
    if (model.get("running")) timer = setTimeout(() => model.send({ kind: "tick" }), PAUSE);
  }

  model.on("change:running", schedule);
  model.on("msg:custom", schedule);
  schedule();
  return () => clearTimeout(timer);
}

export default { render };
