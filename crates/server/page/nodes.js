// A node is `{ kind, id, text }` everywhere. This file shows one, and lets the reader pick some.

import { address } from "./address.js";
import { ask } from "./api.js";
import { element, tag } from "./dom.js";
import { cut } from "./format.js";

/** Typing must pause this long before names are asked for, in milliseconds. */
const PAUSE = 100;

const firstLine = ({ text = "" }) => text.split("\n")[0].trim();

/** The node's name, or its id if it has none. */
export const shortName = (node) => firstLine(node) || node.id;

/** An id may tell a reader nothing, so the node's name stands before it. */
export const nameOf = (node) => (shortName(node) === node.id ? node.id : `${cut(shortName(node), 70)} (${node.id})`);

/** One end of a row that has a `source` and a `destination`. It has a kind only where there are two. */
export const endOf = (run, row, end) => ({ kind: run.two_kinds ? end : null, id: row[end], text: row[`${end}_text`] });

export const nodeAddress = ({ id, kind }, at) => address("node", { id, kind, at });

const named = (node) => element("bdi", {}, cut(nameOf(node), 120));

export const nodeLink = (node, at) => [element("a", { href: nodeAddress(node, at) }, named(node)), node.kind && " ", tag(node.kind)];

/** An event's two ends. The arrow shows which is which. */
export function bothEnds(run, row, at) {
  const link = (end) => nodeLink(endOf(run, row, end), at)[0];
  return [link("source"), " → ", link("destination")];
}

let boxes = 0;

/** Makes `input` offer the nodes of a kind as one types. Returns the list, which belongs just after it. */
export function offerNames(input, kind, pick) {
  const box = element("ul.offers", { id: `offers-${++boxes}`, role: "listbox", hidden: true });
  let [offered, active, timer] = [[], -1];
  const show = (nodes, place = -1) => {
    [offered, active] = [nodes, place];
    const option = (node, index) => {
      // A click would come after the input has lost the focus and closed the list.
      const onmousedown = (event) => (event.preventDefault(), choose(node));
      const state = { id: `${box.id}-${index}`, role: "option", ariaSelected: String(index === active), onmousedown };
      return element("li", state, named(node), " ", tag(node.kind));
    };
    box.replaceChildren(...nodes.map(option));
    box.hidden = !nodes.length;
    input.ariaExpanded = String(!box.hidden);
    input.setAttribute("aria-activedescendant", active < 0 ? "" : `${box.id}-${active}`);
  };
  const close = () => (clearTimeout(timer), (timer = null), show([]));
  const choose = (node) => (close(), pick(node));
  Object.assign(input, { role: "combobox", ariaExpanded: "false", autocomplete: "off", onblur: close });
  input.setAttribute("aria-controls", box.id);
  input.addEventListener("input", () => {
    clearTimeout(timer);
    const own = (timer = setTimeout(async () => {
      const nodes = input.value.trim() ? await ask("names", { text: input.value, kind }).catch(() => []) : [];
      if (timer === own) show(nodes);
    }, PAUSE));
  });
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && offered.length) show(offered, Math.max(-1, Math.min(offered.length - 1, active + step)));
    else if (event.key === "Enter" && active >= 0) choose(offered[active]);
    else return ["Enter", "Escape"].includes(event.key) && close();
    event.preventDefault();
  });
  return box;
}

/** The node that has this id, or alone has this name as a list shows it. Anything else is taken for an id. */
async function meantBy(text, kind) {
  const fitting = (part) => (part ? ask("names", { text: part, kind }).catch(() => []) : []);
  const whole = await fitting(text);
  const found = whole.length ? whole : await fitting(text.match(/^.* \((.+)\)$/)?.[1]);
  const alike = found.filter((node) => [node.id, shortName(node), nameOf(node)].some((own) => own.toLowerCase() === text.toLowerCase()));
  return found.find((node) => node.id === text) ?? (alike.length === 1 ? alike[0] : { id: text });
}

/** A field that holds one node or several. `ids()` gives them, with whatever is still being typed. */
export function picker(label, { kind, ids = [], several = false, onchange = () => {} }) {
  const input = element("input", { ariaLabel: label, placeholder: "a name or an id" });
  const chips = element("div.chips");
  let chosen = ids.map((id) => ({ id }));
  const draw = () => chips.replaceChildren(...chosen.map((node) => {
    const onclick = () => change(chosen.filter((own) => own !== node));
    return element("span.chip", {}, named(node), element("button", { type: "button", ariaLabel: `Remove ${node.id}`, onclick }, "×"));
  }));
  const change = (nodes) => {
    chosen = nodes;
    draw();
    onchange(nodes.map((node) => node.id));
  };
  const add = (node) => change([...chosen.filter((own) => several && own.id !== node.id), node]);
  const box = offerNames(input, kind, (node) => ((input.value = ""), add(node)));
  let taken = Promise.resolve();
  const takeTyped = () => {
    const text = input.value.trim();
    input.value = "";
    return (taken = taken.then(async () => text && add(await meantBy(text, kind))));
  };
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.defaultPrevented || !input.value.trim()) return;
    event.preventDefault();
    takeTyped();
  });
  draw();
  // An address has only ids, so the names come after it.
  for (const node of chosen) {
    meantBy(node.id, kind).then((found) => found.id === node.id && Object.assign(node, found) && draw());
  }
  const made = element("div.picker", {}, element("span.faint", {}, label), chips, input, box);
  return Object.assign(made, { ids: () => takeTyped().then(() => chosen.map((node) => node.id)) });
}
