// The server's rows as lists, which can be saved and whose rows can be opened.

import { ask } from "./api.js";
import { element, faint, figure, fill, row, tag } from "./dom.js";
import { amount, cut, percent, prose, quoted, signed, when } from "./format.js";
import { bothEnds, endOf, nodeLink } from "./nodes.js";

/** A text that a spreadsheet would take for a formula gets an apostrophe. */
function cell(value) {
  if (typeof value !== "string") return String(value ?? "");
  const isFormula = /^\s*[=+\-@]/.test(value) && Number.isNaN(Number(value));
  return `"${isFormula ? "'" : ""}${value.replaceAll('"', '""')}"`;
}

function save(name, rows) {
  const columns = [...new Set(rows.flatMap(Object.keys))].filter((key) => rows.every((own) => !(own[key] instanceof Object)));
  const lines = [columns, ...rows.map((own) => columns.map((key) => own[key]))].map((cells) => `${cells.map(cell).join(",")}\r\n`);
  // The byte order mark tells a spreadsheet that the file is UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  element("a", { href, download: `${name}.csv` }).click();
  URL.revokeObjectURL(href);
}

export const saveButton = (name, rows) =>
  element("button.plain.save", { ariaLabel: `Save ${name} as CSV`, onclick: () => save(name, rows) }, "Save as CSV");

/** A list with an item for each of `rows`, or else the sentence `empty`. `heading` says what its figures are. */
export function list(name, rows, { empty, heading, item }) {
  if (!rows.length) return faint(empty);
  const items = rows.map((own) => element("li", {}, item(own)));
  return [heading && element("p.faint.heading", {}, heading), element("ol.list", {}, items), saveButton(name, rows)];
}

/** A button, and the panel that it opens. The address says under `key` whether it is open. */
export function disclosure(view, key, { label, ariaLabel, load }) {
  const panel = element("div.why");
  const button = element("button.plain", { ariaLabel }, label);
  const show = (isOpen) => {
    [panel.hidden, button.ariaExpanded] = [!isOpen, String(isOpen)];
    if (isOpen) fill(panel, load);
  };
  button.onclick = () => {
    view.set({ open: [...view.all("open").filter((own) => own !== key), panel.hidden && key] });
    show(panel.hidden);
  };
  show(view.all("open").includes(key));
  return [button, panel];
}

/** The rows of /v1/search or /v1/similar. */
export function hits(name, rows, empty, at) {
  return list(name, rows, { empty, item: (hit) => [nodeLink(hit, at), hit.why && element("p.faint.text", {}, prose(cut(hit.why, 240)))] });
}

/** An event, with its type and text. */
export const event = (run, own, at) =>
  [row([bothEnds(run, own, at), " ", tag(own.type)], when(own.time)), quoted(own.text)];

/** The end that the rows of an answer of /v1/predict list. */
export const listedEnd = (asked) => (asked.destination ? "source" : "destination");

/** The rows of /v1/predict for the options `asked`. Those that have a source and no text can be explained. */
export function predictions(run, view, rows, asked) {
  const [end, hasChances] = [listedEnd(asked), rows[0]?.probability != null];
  const item = (own) => {
    const { source, destination } = own;
    const question = { source, destination, at: asked.at, type: asked.type, with: asked.with, for: asked.destination && "destinations" };
    const why = { label: "why", ariaLabel: `Why ${own[end]}`, load: () => ask("explain", question).then(linkReasons) };
    const [button, panel] = run.time && source && !asked.text ? disclosure(view, `why ${own[end]}`, why) : [];
    const shown = figure(hasChances ? percent(own.probability) : own.score.toFixed(2), `score ${own.score.toFixed(2)}`);
    return [row(nodeLink(endOf(run, own, end), asked.at)[0], tag(source && own.new && "new"), shown, button), panel];
  };
  const chance = rows[0]?.until ? ["Chance of a link before ", when(rows[0].until)] : "Chance of being next";
  const heading = hasChances ? chance : "Score";
  return list("predictions", rows, { empty: `No ${end} is left to list.`, heading, item });
}

/** The largest reasons of /v1/explain, each with a bar. */
function effects(reasons) {
  const largest = Math.max(...reasons.map((reason) => Math.abs(reason.effect)));
  const reason = ({ name, effect, detail }) => {
    const bar = element(effect < 0 ? "i.against" : "i");
    bar.style.width = `${(100 * Math.abs(effect)) / largest}%`;
    return [row(name, element("span.effect", {}, bar), figure(signed(effect))), detail && element("p.faint.text", {}, prose(detail))];
  };
  return reasons.filter(({ effect }) => Math.abs(effect) >= 0.01).slice(0, 5).map(reason);
}

function linkReasons(why) {
  const shared = why.timeline.filter((entry) => entry.link && entry.side === "both").slice(-3).reverse();
  return [
    faint(`It scores ${why.score.toFixed(2)}, and a typical candidate ${why.typical_score.toFixed(2)}.`),
    effects(why.reasons),
    shared.length > 0 && element("h3", {}, "Last between the two"),
    shared.map((entry) => element("p", {}, when(entry.time), " ", element("bdi", {}, cut(entry.text, 120)))),
  ];
}

export const forecastReasons = (why) =>
  [faint(`A typical node has a chance of ${percent(why.typical_probability)} to be active.`), effects(why.reasons)];

/** What a node will do within the run's horizon, and why. */
export function forecast(why) {
  const range = (key) => `${amount(why[key])} (80%: ${amount(why[`${key}_low`])} to ${amount(why[`${key}_high`])})`;
  return [
    row(["Chance of any event before ", when(why.until)], figure(percent(why.probability))),
    row("Expected events", figure(range("count"))),
    "sum" in why && row("Expected sum", figure(range("sum"))),
    element("div.why", {}, forecastReasons(why)),
  ];
}
