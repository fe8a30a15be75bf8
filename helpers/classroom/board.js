// A photo to drag boxes on. A box is [x0, y0, x1, y1], in fractions of the photo.

const LEAST_SIDE = 3; // screen pixels: anything smaller is a stray click

function render({ model, el }) {
  el.innerHTML = `<div class="lab-frame takes-boxes"><img class="lab-board" draggable="false">`;
  const frame = el.firstChild;
  const image = frame.firstChild;
  let drag; // where it started, and the outline that follows it

  function show() {
    const old = image.src;
    image.src = URL.createObjectURL(new Blob([model.get("value")], { type: "image/jpeg" }));
    URL.revokeObjectURL(old);
  }

  function outline() {
    const element = frame.appendChild(document.createElement("div"));
    element.className = "lab-box";
    return element;
  }

  function fit(element, [x0, y0, x1, y1]) {
    const margins = [y0, 1 - x1, 1 - y1, x0];
    element.style.inset = margins.map((margin) => `${100 * margin}%`).join(" ");
  }

  function showBoxes() {
    for (const old of frame.querySelectorAll(".lab-box")) {
      if (old !== drag?.outline) old.remove();
    }
    for (const box of model.get("boxes")) {
      const element = outline();
      fit(element, box);
      element.innerHTML = `<button title="Remove this box">×</button>`;
      element.firstChild.onclick = () => model.send({ event: "remove", arguments: [box] });
    }
  }

  function placeOf(event) {
    const edges = image.getBoundingClientRect();
    const x = (event.clientX - edges.left) / edges.width;
    const y = (event.clientY - edges.top) / edges.height;
    return [x, y].map((fraction) => Math.min(Math.max(fraction, 0), 1));
  }

  function boxTo(event) {
    const [[x0, y0], [x1, y1]] = [drag.start, placeOf(event)];
    return [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
  }

  image.onpointerdown = (event) => {
    if (event.button !== 0) return;
    image.setPointerCapture(event.pointerId);
    drag = { start: placeOf(event), outline: outline() };
    fit(drag.outline, boxTo(event));
  };
  image.onpointermove = (event) => drag && fit(drag.outline, boxTo(event));
  image.onpointerup = (event) => {
    if (!drag) return;
    const box = boxTo(event);
    const width = (box[2] - box[0]) * image.width;
    const height = (box[3] - box[1]) * image.height;
    if (Math.min(width, height) >= LEAST_SIDE) model.send({ event: "add", arguments: [box] });
    else drag.outline.remove();
    drag = undefined;
  };

  model.on("change:value", show);
  model.on("change:boxes", showBoxes);
  show();
  showBoxes();
  return () => URL.revokeObjectURL(image.src);
}

export default { render };
