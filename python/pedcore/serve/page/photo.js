// A place to drop a photo, which goes the way that a recorder's pictures do.

import { html, people, request, svg, template } from "./common.js";
import { box } from "./picture.js";

export function photo({ main, signal }) {
  main.append(template("photo"));
  const [result, found, input] = [".result", ".found", "input"].map((selector) => main.querySelector(selector));

  async function search(file) {
    if (!file) return;
    const body = new FormData();
    body.append("image", file);
    result.textContent = "Searching…";
    found.replaceChildren();
    try {
      const reply = await (await request("/v1/vision/detection", { method: "POST", body })).json();
      result.textContent = `${people(reply.count)} in ${reply.processMs} ms`;
      await show(file, reply.predictions).catch(() => result.append(". This browser cannot show the photo."));
    } catch (error) {
      result.textContent = `Not searched: ${error.message}`;
    }
  }

  async function show(file, predictions) {
    const image = html("img", { src: URL.createObjectURL(file), alt: "" });
    await image.decode().finally(() => URL.revokeObjectURL(image.src));
    const { naturalWidth: width, naturalHeight: height } = image;
    const overlay = svg("svg", { viewBox: `0 0 ${width} ${height}` });
    found.replaceChildren(html("div", { class: "picture", style: `--shape: ${width / height}` }, image, overlay));
    const unit = width / overlay.clientWidth;
    for (const { x_min: x, y_min: y, x_max, y_max, confidence } of predictions) {
      const label = svg("text", { x, y: Math.max(y - 9 * unit, 9 * unit), "font-size": 12 * unit }, `${Math.round(100 * confidence)}%`);
      overlay.append(box([x, y, x_max - x, y_max - y]), label);
    }
  }

  const dropped = (event) => {
    event.preventDefault();
    search(event.dataTransfer.files[0]);
  };
  input.addEventListener("change", () => search(input.files[0]));
  addEventListener("dragover", (event) => event.preventDefault(), { signal });
  addEventListener("drop", dropped, { signal });
  addEventListener("paste", (event) => search(event.clipboardData.files[0]), { signal });
}
