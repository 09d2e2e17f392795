// A camera's live picture, with its boxes and shapes laid over it in the camera's own pixels.

import { html, people, repeat, request, svg, withQuery } from "./common.js";

export const box = ([x, y, width, height]) => svg("rect", { class: "box", x, y, width, height });

/** Turn any of the forms that a shape may have into a list of [x, y]. */
export function corners(kind, points) {
  const numbers = points.flat().map(Number);
  if (kind !== "lines" && numbers.length === 4) {
    const [x, y, width, height] = numbers;
    return [[x, y], [x + width, y], [x + width, y + height], [x, y + height]];
  }
  return numbers.flatMap((x, index) => (index % 2 ? [] : [[x, numbers[index + 1]]]));
}

export const shapesOf = (drawing) => [
  ...(drawing.roi ? [{ kind: "roi", name: "region", points: corners("roi", drawing.roi) }] : []),
  ...["zones", "lines"].flatMap((kind) =>
    Object.entries(drawing[kind]).map(([name, points]) => ({ kind, name, points: corners(kind, points) })),
  ),
];

/** Draw a shape. `unit` is the size of a pixel of the screen, and with it come the labels. */
export function outline({ kind, name, points }, unit) {
  const group = svg("g", { class: kind }, svg(kind === "lines" ? "polyline" : "polygon", { points: points.join(" ") }));
  if (!unit) return group;
  const label = (x, y, text, anchor) => svg("text", { x, y, "font-size": 13 * unit, "text-anchor": anchor }, text);
  const [[x1, y1], [x2, y2]] = points;
  if (kind === "lines") {
    const length = Math.hypot(x2 - x1, y2 - y1) || 1;
    const inward = (pixels, aside = 0) => [
      (x1 + x2) / 2 + (unit * (pixels * (y2 - y1) + aside * (x2 - x1))) / length,
      (y1 + y2) / 2 + (unit * (pixels * (x1 - x2) + aside * (y2 - y1))) / length,
    ];
    const arrow = [inward(0), inward(22), inward(15, 6), inward(22), inward(15, -6)];
    group.append(svg("polyline", { points: arrow.join(" ") }), label(...inward(35), "in", "middle"));
  }
  if (name) group.append(label(x1 + 12 * unit, y1 + 15 * unit, name, "start"));
  return group;
}

export function stateOf(camera) {
  if (!camera.online) return html("span", { class: "badge offline" }, camera.problem ? "Offline" : "Connecting");
  return html("span", { class: camera.people ? "badge person" : "badge" }, camera.people ? people(camera.people) : "Clear");
}

export class LivePicture {
  image = html("img", { alt: "", draggable: "false" });
  shapes = svg("g");
  boxes = svg("g");
  overlay = svg("svg", {}, this.boxes, this.shapes);
  message = html("p", { class: "message" });
  element = html("div", { class: "picture" }, this.image, this.overlay, this.message);
  size = null;

  /** Pictures are asked for one by one, and only while they are on the screen. `onsize` hears of a new size. */
  constructor(name, signal, milliseconds, onsize = () => {}) {
    let shown = true;
    const observer = new IntersectionObserver((entries) => (shown = entries.at(-1).isIntersecting));
    observer.observe(this.element);
    signal.addEventListener("abort", () => observer.disconnect());
    repeat(signal, milliseconds, async () => {
      if (!shown || !this.wanted) return;
      const width = Math.round(this.element.clientWidth * Math.min(devicePixelRatio, 2));
      const response = await request(withQuery("/api/frame", { camera: name, width }));
      if (response.status === 204) return;
      const { size, boxes } = JSON.parse(response.headers.get("X-Found"));
      const address = URL.createObjectURL(await response.blob());
      this.image.src = address;
      await this.image.decode().finally(() => URL.revokeObjectURL(address));
      this.boxes.replaceChildren(...boxes.map(box));
      this.wanted = this.online;
      if (String(size) !== String(this.size)) {
        this.size = size;
        this.overlay.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
        this.element.style.setProperty("--shape", size[0] / size[1]);
        onsize();
      }
    });
  }

  update(camera) {
    this.online = camera.online;
    this.wanted = camera.online || !this.size;
    this.element.classList.toggle("offline", !camera.online);
    this.message.textContent = camera.online ? "" : camera.problem || "Connecting…";
  }
}
