// Asks the kernel for one turn of work after another, so that clicks get in between them.

function render({ model, el }) {
  el.innerHTML = `<div class="lab-row lab-preparing">
    <span role="status"></span><button class="jupyter-button">Go on</button>
  </div>`;
  const [status, goOn] = el.firstChild.children;
  const ask = () => model.send({ event: "work", arguments: [model.get("turn")] });

  function show() {
    status.textContent = model.get("status");
    goOn.hidden = !model.get("stopped");
  }

  goOn.onclick = ask;
  model.on("change:turn", ask);
  model.on("change:status", show);
  model.on("change:stopped", show);
  show();
  if (!model.get("stopped")) ask();
}

export default { render };
