// Files come through the widget's own channel, so they need no address on the server.

const KEPT_FOR = 60_000; // milliseconds, in which the browser starts saving

function render({ model, el }) {
  const me = String(Math.random()); // every view of the widget gets every message
  el.innerHTML = `<div class="lab-row"></div>`;

  for (const [kind, suffix] of Object.entries(model.get("suffixes"))) {
    const button = el.firstChild.appendChild(document.createElement("button"));
    button.className = "jupyter-button";
    button.textContent = `Download ${kind}`;
    button.onclick = () => model.send({ event: "download", arguments: [suffix, me] });
  }

  model.on("msg:custom", ({ name, asker }, buffers) => {
    if (asker !== me) return;
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob(buffers, { type: "application/octet-stream" }));
    link.download = name;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), KEPT_FOR);
  });
}

export default { render };
