// A day's counts by the hour, for each line and zone.

import { cameraChooser, empty, getJson, html, repeat } from "./common.js";

const sum = (rows, column) => rows.reduce((total, row) => total + row[column], 0);
const figure = (kind, value, label) => html("span", { class: `figure ${kind}` }, html("strong", {}, value), label);

function chart(name, rows) {
  const hours = Array.from({ length: 24 }, (_, hour) => rows.filter((row) => Number(row.clock.slice(11, 13)) === hour));
  const most = Math.max(1, ...hours.flatMap((rows) => [sum(rows, "in"), sum(rows, "out")]));
  const column = (rows, hour) => {
    const bar = (kind) => html("i", { class: kind, style: `height: ${(100 * sum(rows, kind)) / most}%` });
    const title = `${hour}:00 · ${rows.length ? `${sum(rows, "in")} in, ${sum(rows, "out")} out` : "not watched"}`;
    return html("div", { title, class: rows.length ? "watched" : "" }, bar("in"), bar("out"), hour % 3 === 0 && html("span", {}, hour));
  };
  const isZone = rows.some((row) => row.peak !== null);
  const stayed = rows.reduce((total, row) => total + (row.dwell ?? 0) * row.out, 0);
  return html(
    "section",
    { class: "card padded" },
    html(
      "div",
      { class: "figures" },
      html("h2", {}, name),
      figure("in", sum(rows, "in"), "in"),
      figure("out", sum(rows, "out"), "out"),
      isZone && figure("", Math.max(...rows.map((row) => row.peak)), "at most"),
      stayed > 0 && figure("", `${Math.round(stayed / sum(rows, "out"))} s`, "mean stay"),
    ),
    html("div", { class: "chart", "data-most": most, role: "img", "aria-label": `${name} by the hour` }, hours.map(column)),
  );
}

export function counts({ main, cameras, chosen, status, signal }) {
  const camera = chosen || cameras[0]?.name;
  const charts = html("div", { class: "charts" });
  const day = html("input", { type: "date", "aria-label": "Day", value: status.time.slice(0, 10), required: "", onchange: load });

  async function load() {
    // Days and hours are those of the service's clock, which is at most a day from any other.
    const midnight = Date.parse(day.value) / 1000;
    const near = await getJson("/api/counts", { camera, per: 3600, since: midnight - 86400, until: midnight + 2 * 86400 });
    const rows = near.filter((row) => row.clock.startsWith(day.value));
    const names = [...new Set(rows.map((row) => row.name))];
    charts.replaceChildren(...names.map((name) => chart(name, rows.filter((row) => row.name === name))));
    if (!names.length) charts.append(empty("No counts for this day", "They appear a few seconds after a camera comes online."));
  }

  main.append(html("div", { class: "heading" }, html("h1", {}, "Counts by hour"), cameras.length > 1 && cameraChooser(cameras, "counts", camera), day), charts);
  repeat(signal, 5000, load);
}
