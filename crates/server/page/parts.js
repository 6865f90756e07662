// What the views are built from. Users' text enters the page only as text nodes, never as markup.

import { ask } from "./api.js";

/** An element. `tag` may carry classes, as in `p.faint`. Children that are false or null are left out. */
export function element(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name);
  if (classes.length) made.classList.add(...classes);
  Object.assign(made, properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

/** The address of a view. It is a fragment, so ids and drafts reach no proxy's log. */
export function address(view, options = {}) {
  const query = new URLSearchParams(Object.entries(options).filter(([, value]) => value)).toString();
  return `#/${view}${query && "?"}${query}`;
}

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const faint = (text) => element("p.faint", {}, text);
export const section = (title, ...children) => element("section", {}, title && element("h2", {}, title), ...children);
export const failure = (error) => element("p.error", { role: "alert" }, error.message);

/** A calendar time in UTC, without the parts that are zero, or a number of steps as it is. */
export function shortTime(time) {
  const [, day, clock] = time.match(/^(\d{4}-\d\d-\d\d)T([\d:]+)/) ?? [];
  if (!day) return time;
  return clock === "00:00:00" ? day : `${day} ${clock.replace(/:00$/, "")} UTC`;
}

/** A number that sorts times, whether they are dates or steps. */
export const timeOrder = (time) => (Number.isNaN(Number(time)) ? Date.parse(time) : Number(time));

export const when = (time) => time && element("time", { title: time }, shortTime(time));

export function cut(text, length) {
  const letters = [...text];
  return letters.length > length ? `${letters.slice(0, length).join("")}…` : text;
}

/** An id may tell a reader nothing, so the start of the node's text stands before it. */
export function nameOf({ id, text }) {
  return text && text !== id ? `${cut(text.split("\n")[0], 70)} (${id})` : id;
}

/** Which end of events a node is at, where there are two kinds of node. */
export const kindTag = ({ kind }) => kind && element("span.tag", {}, kind);

export function nodeLink(node, at) {
  const href = address("node", { id: node.id, kind: node.kind, at });
  return element("a", { href }, element("bdi", {}, cut(nameOf(node), 120)));
}

/** A list with an item for each of `rows`, or else the sentence `empty`. */
export function list(rows, empty, item) {
  return rows.length ? element("ol.list", {}, rows.map((row) => element("li", {}, item(row)))) : faint(empty);
}

/** Fills `place` with what `load` returns, or with its error. Of several loads, only the last is shown. */
export function fill(place, load) {
  const turn = (place.turn = Symbol());
  place.ariaBusy = "true";
  if (!place.hasChildNodes()) place.append(faint("Loading…"));
  load().catch(failure).then((children) => {
    if (place.turn !== turn) return;
    place.replaceChildren(...[children].flat().filter(Boolean));
    place.ariaBusy = "false";
  });
  return place;
}

export const loading = (load) => fill(element("div"), load);

export function percent(probability) {
  const hundredths = 100 * probability;
  return hundredths < 0.001 ? "< 0.001%" : `${Number(hundredths.toPrecision(2))}%`;
}

export function field(label, control) {
  return element("label", {}, element("span.faint", {}, label), control);
}

/** Goes to a view. If it is the one shown, it is asked for again, as events may have come or an error passed. */
export function go(view, options) {
  const before = location.hash;
  location.hash = address(view, options);
  if (location.hash === before) dispatchEvent(new HashChangeEvent("hashchange"));
}

/** A form whose fields become the options of a view's address. */
export function form(view, action, ...fields) {
  const onsubmit = (event) => {
    event.preventDefault();
    go(view, Object.fromEntries(new FormData(event.target)));
  };
  return element("form.fields", { onsubmit }, ...fields, element("button", {}, action));
}

/** The rows of /v1/search or /v1/similar. */
export function hits(rows, empty, at) {
  return list(rows, empty, (hit) => [nodeLink(hit, at), " ", kindTag(hit), hit.why && element("p.faint.text", {}, cut(hit.why, 240))]);
}

/** The rows of /v1/predict. With `canExplain`, each has a button that shows why. */
export function predictions(rows, at, canExplain) {
  return list(rows, "There is no destination to rank.", (row) => {
    const reasons = element("div.why", { hidden: true });
    const onclick = ({ target }) => {
      reasons.hidden = !reasons.hidden;
      target.ariaExpanded = String(!reasons.hidden);
      if (!reasons.hidden) fill(reasons, () => explanation(row, at));
    };
    const button = { onclick, ariaExpanded: "false", ariaLabel: `Why ${row.destination}` };
    const figure = row.probability == null ? row.score.toFixed(2) : percent(row.probability);
    const line = element("div.row", {},
      element("span", {}, nodeLink({ id: row.destination, text: row.destination_text, kind: "destination" }, at)),
      row.source != null && row.new && element("span.tag", {}, row.cold_start ? "cold start" : "new"),
      element("span.figure", { title: `${row.probability == null ? "" : "the probability of being next; "}score ${row.score.toFixed(2)}` }, figure),
      canExplain && element("button.ask", button, "why"));
    return [line, reasons];
  });
}

/** The largest reasons of /v1/explain, each with a bar. */
export function effects(reasons) {
  const largest = Math.max(...reasons.map((reason) => Math.abs(reason.effect)));
  const reason = ({ name, effect, detail }) => {
    const bar = element(effect < 0 ? "i.against" : "i");
    bar.style.width = `${(100 * Math.abs(effect)) / largest}%`;
    const figure = element("span.figure", {}, `${effect < 0 ? "−" : "+"}${Math.abs(effect).toFixed(2)}`);
    const label = element("span", {}, name, detail && element("span.faint", {}, ": ", element("bdi", {}, cut(detail, 120))));
    return element("div.row", {}, label, element("span.effect", {}, bar), figure);
  };
  return reasons.filter(({ effect }) => Math.abs(effect) >= 0.01).slice(0, 5).map(reason);
}

async function explanation({ source, destination }, at) {
  const why = await ask("explain", { source, destination, at });
  const shared = why.timeline.filter((entry) => entry.link && entry.side === "both").slice(-3).reverse();
  return [
    faint(`It scores ${why.score.toFixed(2)}, and a typical destination ${why.typical_score.toFixed(2)}.`),
    ...effects(why.reasons),
    shared.length > 0 && element("h3", {}, "Last between the two"),
    ...shared.map((entry) => element("p", {}, when(entry.time), " ", element("bdi", {}, cut(entry.text, 120)))),
  ];
}
