// A picture that reports clicks, and marks each one until the kernel has answered it.

function render({ model, el }) {
  el.innerHTML = `<div class="lab-frame"><img class="lab-picture" draggable="false"></div>`;
  const frame = el.firstChild;
  const image = frame.firstChild;
  let pressed; // as fractions of the picture

  function show() {
    const old = image.src;
    image.src = URL.createObjectURL(new Blob([model.get("value")], { type: "image/jpeg" }));
    URL.revokeObjectURL(old);
    frame.classList.toggle("takes-clicks", model.get("takes_clicks"));
  }

  // A press also selects the cell, and the page may scroll before the button comes up again.
  frame.onpointerdown = (event) => {
    const edges = image.getBoundingClientRect();
    const x = (event.clientX - edges.left) / edges.width;
    const y = (event.clientY - edges.top) / edges.height;
    pressed = { x, y, place: [x * image.naturalWidth, y * image.naturalHeight] };
    if (model.get("takes_clicks")) frame.setPointerCapture(event.pointerId);
  };

  frame.onclick = (event) => {
    const isSecondOfDoubleClick = event.detail > 1;
    if (isSecondOfDoubleClick || !model.get("takes_clicks")) return;
    const mark = frame.appendChild(document.createElement("div"));
    mark.className = "lab-click";
    mark.style.left = `${100 * pressed.x}%`;
    mark.style.top = `${100 * pressed.y}%`;
    model.send({ event: "click", arguments: [...pressed.place, event.shiftKey] });
  };

  model.on("msg:custom", () => frame.querySelector(".lab-click")?.remove());
  model.on("change:value", show);
  model.on("change:takes_clicks", show);
  show();
  return () => URL.revokeObjectURL(image.src);
}

export default { render };
