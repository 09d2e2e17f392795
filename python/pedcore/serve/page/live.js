// Every camera at a glance.

import { html, template } from "./common.js";
import { LivePicture, outline, shapesOf, stateOf } from "./picture.js";

export function live({ main, cameras, signal }) {
  if (!cameras.length) {
    main.append(template("welcome"));
    main.querySelector(".address").textContent = `${location.origin}/v1/vision/detection`;
    return;
  }
  const tiles = cameras.map(({ name }) => {
    const picture = new LivePicture(name, signal, Math.min(100 + 50 * cameras.length, 1000));
    const state = html("span", { class: "state" });
    const caption = html("div", { class: "caption" }, html("strong", {}, name), state);
    const link = html("a", { class: "card", href: `#camera/${encodeURIComponent(name)}` }, picture.element, caption);
    return { picture, state, link };
  });
  main.append(
    html("div", { class: "heading" }, html("h1", {}, "Live"), html("span", { class: "muted" }, "Open a camera to draw lines and zones")),
    html("div", { class: "grid cameras" }, tiles.map(({ link }) => link)),
  );
  return (cameras) =>
    cameras.forEach((camera, index) => {
      const { picture, state } = tiles[index];
      picture.update(camera);
      picture.shapes.replaceChildren(...shapesOf(camera.drawing).map((shape) => outline(shape)));
      state.replaceChildren(html("span", { class: "muted" }, camera.online && `${Math.round(camera.fps)} fps`), stateOf(camera));
    });
}
