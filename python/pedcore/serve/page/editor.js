// One camera, on which lines, zones and the region are drawn. Each change is saved at once.

import { empty, html, request, svg, template, withQuery } from "./common.js";
import { LivePicture, outline, shapesOf, stateOf } from "./picture.js";

const CORNERS = "Drag a box, or click its corners and then the first one again.";
const HINTS = {
  lines: "Drag a line across people's way, where their feet are.",
  zones: CORNERS,
  roi: `Only people in the region are seen. ${CORNERS}`,
  none: "Drag a corner to move it.",
};
const NEAR = 12; // pixels of the screen

export function editor({ main, cameras, chosen, signal }) {
  let camera = cameras.find(({ name }) => name === chosen);
  if (!camera) return main.append(empty("No such camera", "It is not in the configuration any more."));
  main.append(template("camera"));
  const find = (selector) => main.querySelector(selector);
  const picture = new LivePicture(chosen, signal, 100, () => draw());
  let shapes = shapesOf(camera.drawing);
  let tool = null;
  let clicked = []; // the corners of a new shape so far
  let pressed = null;
  let dragged = null; // a corner of a finished shape
  find("h1").textContent = chosen;
  find(".view").append(picture.element);

  const unit = () => picture.size[0] / picture.overlay.clientWidth;
  const near = ([x1, y1], [x2, y2]) => Math.hypot(x2 - x1, y2 - y1) < NEAR * unit();
  const spanned = ([x1, y1], [x2, y2]) =>
    tool === "lines" ? [[x1, y1], [x2, y2]] : [[x1, y1], [x2, y1], [x2, y2], [x1, y2]];

  function pointOf({ clientX: x, clientY: y }) {
    const point = new DOMPoint(x, y).matrixTransform(picture.overlay.getScreenCTM().inverse());
    return [point.x, point.y].map((value, axis) => Math.round(Math.min(Math.max(value, 0), picture.size[axis])));
  }

  function draw(sketch = clicked) {
    if (!picture.size) return;
    const handle = ([cx, cy]) => svg("circle", { class: "handle", cx, cy, r: 5 * unit() });
    picture.shapes.replaceChildren(
      ...shapes.map((shape) => outline(shape, unit())),
      ...(sketch.length > 1 ? [outline({ kind: tool, points: sketch }, unit())] : []),
      ...(tool ? clicked : shapes.flatMap(({ points }) => points)).map(handle),
    );
  }

  function choose(next) {
    [tool, clicked, pressed] = [next, [], null];
    for (const button of main.querySelectorAll("[data-tool]")) button.ariaPressed = button.dataset.tool === tool;
    picture.element.classList.toggle("drawing", Boolean(tool));
    find(".hint").textContent = HINTS[tool] ?? (shapes.length ? HINTS.none : "");
    draw();
  }

  function add(points) {
    let number = 1;
    const name = () => `${tool === "lines" ? "line" : "zone"}${number}`;
    while (shapes.some((shape) => shape.name === name())) number++;
    if (tool === "roi") shapes = shapes.filter(({ kind }) => kind !== "roi");
    shapes.push({ kind: tool, name: tool === "roi" ? "region" : name(), points });
    save();
  }

  async function save() {
    const ofKind = (kind) => shapes.filter((shape) => shape.kind === kind);
    const named = (kind) => Object.fromEntries(ofKind(kind).map(({ name, points }) => [name, points.flat()]));
    const body = JSON.stringify({ lines: named("lines"), zones: named("zones"), roi: ofKind("roi")[0]?.points ?? null });
    const options = { method: "PUT", headers: { "Content-Type": "application/json" }, body };
    choose(null);
    try {
      camera = await (await request(withQuery("/api/drawing", { camera: chosen }), options)).json();
      find(".error").textContent = "";
    } catch (error) {
      find(".error").textContent = `Not saved: ${error.message}`;
    }
    shapes = shapesOf(camera.drawing);
    list();
  }

  function row(shape) {
    const change = (action) => (event) => {
      action(event.target);
      save();
    };
    const rename = change(({ value }) => {
      if (!shapes.some(({ name }) => name === value)) shape.name = value;
    });
    const button = (label, text, action) => html("button", { title: label, "aria-label": label, onclick: change(action) }, text);
    return html(
      "li",
      { class: shape.kind, "data-name": shape.name },
      shape.kind === "roi" ? html("span", { class: "name" }, "Region") : html("input", { value: shape.name, "aria-label": "Name", onchange: rename }),
      shape.kind !== "roi" && html("span", { class: "total" }),
      shape.kind === "lines" && button("Swap in and out", "⇄", () => shape.points.reverse()),
      button("Remove", "×", () => shapes.splice(shapes.indexOf(shape), 1)),
    );
  }

  function list() {
    const none = html("li", { class: "muted" }, "None yet, so the whole picture is one zone. A line counts who crosses it, and a zone who is in it.");
    find(".shapes").replaceChildren(...(shapes.length ? shapes.map(row) : [none]));
    find(".command").textContent = camera.command;
    choose(null);
    update([camera]);
  }

  function update(cameras) {
    const now = cameras.find(({ name }) => name === chosen);
    picture.update(now);
    find(".state").replaceChildren(stateOf(now));
    for (const total of main.querySelectorAll(".total")) {
      const counted = now.totals[total.parentNode.dataset.name];
      total.textContent = `${counted?.in ?? 0} in · ${counted?.out ?? 0} out`;
    }
  }

  picture.overlay.addEventListener("pointerdown", (event) => {
    if (!picture.size || event.button) return;
    picture.overlay.setPointerCapture(event.pointerId);
    pressed = pointOf(event);
    dragged = tool ? null : shapes.flatMap(({ points }) => points).findLast((corner) => near(corner, pressed));
  });
  picture.overlay.addEventListener("pointermove", (event) => {
    if (dragged) {
      dragged.splice(0, 2, ...pointOf(event));
      draw();
    } else if (tool && clicked.length) draw([...clicked, pointOf(event)]);
    else if (tool && pressed) draw(spanned(pressed, pointOf(event)));
  });
  picture.overlay.addEventListener("pointerup", (event) => {
    const [from, moved] = [pressed, dragged];
    pressed = dragged = null;
    if (moved) return save();
    if (!tool || !from) return;
    const to = pointOf(event);
    if (!clicked.length && !near(from, to)) return add(spanned(from, to));
    if (clicked.length > 2 && (near(to, clicked[0]) || near(to, clicked.at(-1)))) return add(clicked);
    if (!clicked.some((corner) => near(corner, to))) clicked.push(to);
    if (tool === "lines" && clicked.length === 2) add(clicked);
    else draw();
  });
  // A finger on a corner moves it, and anywhere else scrolls the page.
  picture.overlay.addEventListener("touchstart", (event) => dragged && event.preventDefault());
  for (const button of main.querySelectorAll("[data-tool]")) {
    button.addEventListener("click", () => choose(tool === button.dataset.tool ? null : button.dataset.tool));
  }
  addEventListener("keydown", ({ key }) => key === "Escape" && choose(null), { signal });
  addEventListener("resize", () => draw(), { signal });
  list();
  return update;
}
