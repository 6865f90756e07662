// What the views are built from. Users' text enters the page only as text nodes, never as markup.

const kept = (children) => children.flat(Infinity).filter(Boolean);

/** An element. `tag` may carry classes, as in `p.faint`. Children that are false or null are left out. */
export function element(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name);
  made.classList.add(...classes);
  made.append(...kept(children));
  return Object.assign(made, properties);
}

/** An element of a drawing. */
export function shape(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...kept(children));
  return made;
}

export const faint = (...text) => element("p.faint", {}, text);
export const failure = (error) => element("p.error", { role: "alert" }, error.message);
export const figure = (text, title = "") => element("span.figure", { title }, text);
export const row = (first, ...others) => element("div.row", {}, element("span", {}, first), others);
export const section = (title, ...children) => element("section", {}, title && element("h2", {}, title), children);
export const tag = (text) => text && element("span.tag", {}, text);
export const field = (label, control) => element("label", {}, element("span.faint", {}, label), control);

/** A form that calls `submit` in place of loading a page. */
export function form(action, submit, ...fields) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return element("form.fields", { onsubmit }, fields, element("button", {}, action));
}

const loads = new Set();

/** Fills `place` with what `load` returns, or with its error. Of several loads, only the last is shown. */
export function fill(place, load) {
  place.ariaBusy = "true";
  if (!place.hasChildNodes()) place.append(faint("Loading…"));
  const own = (place.load = load().catch(failure).then((children) => {
    loads.delete(own);
    if (place.load !== own) return;
    place.replaceChildren(...kept([children]));
    place.ariaBusy = "false";
  }));
  loads.add(own);
  return place;
}

export const loading = (load) => fill(element("div"), load);

/** Waits until nothing is loading. */
export async function settled() {
  while (loads.size) await Promise.all(loads);
}
