// Visits by day, each with its picture and clip.

import { cameraChooser, empty, getJson, html, people, repeat } from "./common.js";

const PAGE = 48;

const timeOf = (visit) => new Date(visit.start).toLocaleTimeString([], { timeStyle: "medium" });

function dayOf(visit) {
  const day = new Date(visit.start);
  const today = day.toDateString() === new Date().toDateString();
  return today ? "Today" : day.toLocaleDateString([], { weekday: "long", day: "numeric", month: "long" });
}

function lengthOf(visit) {
  const seconds = Math.max(Math.round((new Date(visit.end) - new Date(visit.start)) / 1000), 1);
  return seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
}

// A snapshot is replaced by a better one when its visit ends.
const snapshotOf = (visit) => visit.snapshot && `${visit.snapshot}?${visit.end ? "end" : "start"}`;

function play(visit) {
  const still = visit.snapshot ? html("img", { src: snapshotOf(visit), alt: "" }) : "";
  const note = html("span", { class: "muted" });
  const onerror = (event) => {
    event.target.replaceWith(still);
    note.textContent = "This browser cannot play the camera's codec.";
  };
  const dialog = html(
    "dialog",
    { onclose: () => dialog.remove(), onclick: (event) => event.target === dialog && dialog.close() },
    visit.clip ? html("video", { src: visit.clip, controls: "", autoplay: "", playsinline: "", onerror }) : still,
    html(
      "div",
      { class: "caption" },
      html("strong", {}, `${visit.camera} · ${timeOf(visit)}`),
      note,
      visit.clip && html("a", { href: visit.clip, download: "" }, "Download clip"),
      html("button", { onclick: () => dialog.close() }, "Close"),
    ),
  );
  document.querySelector("main").append(dialog);
  dialog.showModal();
}

function card(visit) {
  const picture = visit.snapshot ? html("img", { src: snapshotOf(visit), alt: "", loading: "lazy" }) : html("p", { class: "message" }, "No picture is kept");
  return html(
    "button",
    { class: "card visit", onclick: () => play(visit) },
    html("div", { class: "picture" }, picture, html("span", { class: visit.end ? "length" : "length now" }, visit.clip && "▶ ", visit.end ? lengthOf(visit) : "Now")),
    html("div", { class: "caption" }, html("strong", {}, visit.camera), html("span", { class: "muted" }, `${timeOf(visit)} · ${people(visit.people)}`)),
  );
}

export function visits({ main, cameras, chosen, signal }) {
  const list = html("div", { class: "grid visits" });
  const known = new Map(); // by id: the visit, its JSON and its card
  const older = html("button", { class: "more", hidden: "", onclick: () => load(Math.min(...known.keys())) }, "Show older visits");

  async function load(before) {
    const found = await getJson("/api/visits", { camera: chosen, limit: PAGE, before });
    if (before || !known.size) older.hidden = found.length < PAGE;
    const changed = found.filter((visit) => known.get(visit.id)?.json !== JSON.stringify(visit));
    for (const visit of changed) known.set(visit.id, { visit, json: JSON.stringify(visit), card: card(visit) });
    if (!known.size) list.replaceChildren(empty("No visits yet", "When a camera sees someone, their picture and clip appear here."));
    if (!changed.length) return;
    const all = [...known.values()].sort((one, other) => other.visit.id - one.visit.id);
    const startsDay = (index) => !index || dayOf(all[index].visit) !== dayOf(all[index - 1].visit);
    list.replaceChildren(...all.flatMap(({ visit, card }, index) => (startsDay(index) ? [html("h2", {}, dayOf(visit)), card] : [card])));
  }

  main.append(html("div", { class: "heading" }, html("h1", {}, "Visits"), cameras.length > 1 && cameraChooser(cameras, "visits", chosen, "All cameras")), list, older);
  repeat(signal, 2000, load);
}
