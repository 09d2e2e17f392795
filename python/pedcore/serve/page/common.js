// What every view needs. Text reaches the page only as text nodes and attributes, never as HTML.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const template = (id) => document.getElementById(id).content.cloneNode(true);

export const people = (count) => (count === 1 ? "1 person" : `${count} people`);

export const withQuery = (path, query) =>
  `${path}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value))}`;

/** Fetch, or throw the server's own words. */
export async function request(path, options) {
  const response = await fetch(path, options);
  if (response.status === 401) location.assign("/sign-in");
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export const getJson = async (path, query = {}) => (await request(withQuery(path, query))).json();

/** Call `step` every so often while the tab is shown, until `signal` says that the view has gone. */
export async function repeat(signal, milliseconds, step) {
  while (!signal.aborted) {
    const pause = new Promise((resolve) => setTimeout(resolve, milliseconds));
    if (!document.hidden) await step().catch(console.debug); // The notices tell of a service that is away.
    await pause;
  }
}

export function cameraChooser(cameras, view, chosen, all) {
  const option = (value, label) => html("option", value === chosen ? { value, selected: "" } : { value }, label);
  return html(
    "select",
    { "aria-label": "Camera", onchange: (event) => (location.hash = `${view}/${encodeURIComponent(event.target.value)}`) },
    all && option("", all),
    cameras.map(({ name }) => option(name, name)),
  );
}

export const empty = (title, text) => html("div", { class: "empty" }, html("h2", {}, title), html("p", {}, text));
