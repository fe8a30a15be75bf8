// The row above the reader's own photo.

const PIECE = 2 ** 20; // bytes

function render({ model, el }) {
  el.innerHTML = `<div class="lab-row">
    <input type="file" accept="image/*,.heic,.heif,.tif,.tiff" hidden>
    <button class="jupyter-button">Upload a photo</button>
    <button class="jupyter-button">Clear boxes</button>
    <input type="text" placeholder="or name the objects">
    <button class="jupyter-button mod-primary">Count</button>
  </div>`;
  const [chooser, upload, clear, word, count] = el.firstChild.children;

  // A box or a name that is given during an upload would be meant for the old photo.
  const freeze = (frozen) => el.closest(".own-photo")?.toggleAttribute("inert", frozen);

  chooser.onchange = async () => {
    const [file] = chooser.files;
    if (!file) return;
    freeze(true);
    try {
      const isAllowed = file.size <= model.get("largest_upload");
      for (let start = 0; isAllowed && start < file.size; start += PIECE) {
        const piece = await file.slice(start, start + PIECE).arrayBuffer();
        model.send({ event: "piece", arguments: [start] }, undefined, [piece]);
      }
    } finally {
      model.send({ event: "upload", arguments: [file.name, file.size] });
      chooser.value = ""; // or the same file could not be chosen again
    }
  };
  upload.onclick = () => chooser.click();
  clear.onclick = () => model.send({ event: "clear" });
  count.onclick = () => model.send({ event: "count", arguments: [word.value] });
  word.onkeydown = (event) => {
    // Enter also ends the composing of a Chinese or Japanese word.
    if (event.key === "Enter" && !event.isComposing) count.click();
  };

  word.value = model.get("word");
  model.on("change:photo_number", () => (word.value = ""));
  model.on("msg:custom", ({ handled }) => handled === "upload" && freeze(false));
}

export default { render };
