// Shows the view that the address names, and keeps it and the notices up to date.

import { getJson, html, repeat } from "./common.js";
import { counts } from "./counts.js";
import { editor } from "./editor.js";
import { live } from "./live.js";
import { photo } from "./photo.js";
import { visits } from "./visits.js";

// A view fills `main`, and may return a function that takes the cameras' latest states.
const VIEWS = { live, camera: editor, visits, counts, photo };

const main = document.querySelector("main");
let status = null;
let leaving = new AbortController();
let update;

function show() {
  if (!status) return;
  const [, name, chosen] = location.hash.match(/^#?([^/]*)\/?(.*)/);
  const view = Object.hasOwn(VIEWS, name) ? name : "live";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${view === "camera" ? "live" : view}` ? "page" : null;
  }
  leaving.abort();
  leaving = new AbortController();
  main.replaceChildren();
  const { cameras } = status;
  update = VIEWS[view]({ main, cameras, status, chosen: decodeURIComponent(chosen), signal: leaving.signal });
  update?.(cameras);
}

function notify(...texts) {
  const notices = document.getElementById("notices");
  const shown = texts.filter(Boolean);
  if (notices.textContent !== shown.join("")) notices.replaceChildren(...shown.map((text) => html("p", {}, text)));
}

async function refresh() {
  const namesIn = (status) => JSON.stringify(status?.cameras.map(({ name }) => name));
  const before = namesIn(status);
  try {
    status = await getJson("/api/status");
    document.body.classList.remove("away");
  } catch {
    document.body.classList.add("away");
    return notify("pedcore is not answering, so nothing here is up to date.");
  }
  const { cameras, overloaded, storage } = status;
  const online = cameras.filter((camera) => camera.online).length;
  document.getElementById("summary").textContent = cameras.length ? `${online} of ${cameras.length} online` : "";
  notify(
    overloaded && "This machine is overloaded, so every camera is dropping frames alike. Use the cameras' smaller streams, or fewer cameras.",
    storage && `Not everything is being stored (${storage}). Alerts still go out.`,
  );
  if (namesIn(status) === before) update?.(cameras);
  else show();
}

addEventListener("hashchange", show);
repeat(new AbortController().signal, 700, refresh);
