// The browser's half of KernelMonitor. Without a kernel the controls would seem to work, beside an
// answer that never changes, so they give way to the still picture.
function render({ model, el }) {
  const id = model.get("dashboard");
  const still = `.minigrad-still[data-widget="${id}"]`;
  const style = el.appendChild(document.createElement("style"));
  const notice = el.appendChild(document.createElement("strong"));
  el.classList.add("minigrad-monitor");

  let wasConnected = false; // stays false in a front end that doesn't show us its kernel
  function check() {
    const kernel = model.widget_manager?.kernel;
    const isConnected = kernel?.connectionStatus === "connected" && kernel.hasComm?.(id);
    wasConnected ||= isConnected;
    const isGone = (wasConnected && !isConnected) || el.matches(".jupyter-widgets-disconnected");
    const hidden = isGone ? ".minigrad-gone ~ *" : `${still}, .jp-OutputArea-child:has(${still})`;
    const rule = `${hidden} { display: none !important }`;
    if (style.textContent === rule) return;
    style.textContent = rule;
    notice.textContent = isGone ? "This widget's kernel has gone." : "";
    el.classList.toggle("minigrad-gone", isGone);
  }

  check();
  const timer = setInterval(check, 300);
  return () => clearInterval(timer);
}

export default { render };
