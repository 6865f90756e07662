// The views other than a node's. Each takes the run's overview and its address's options, and returns its elements.

import { ask } from "./api.js";
import {
  count, cut, element, failure, faint, field, form, hits, kindTag, list, loading, nodeLink, percent, predictions, section,
  shortTime, timeOrder, when,
} from "./parts.js";

export function overviewView(run) {
  const history = `${count(run.nodes, "node")} and ${count(run.events, "event")}`;
  const busiest = (node) =>
    element("div.row", {},
      element("span", {}, nodeLink(node), " ", kindTag(node)), element("span.figure.faint", {}, count(node.events, "event")));
  return [
    element("h1", {}, run.dataset),
    faint(run.time ? `${history}, up to ${shortTime(run.time)}.` : `${history}.`),
    faint(`Model: ${run.model}. Summaries: ${run.llm ?? "none"}.`),
    run.forecast && faint(`It forecasts ${run.forecast}.`),
    run.staleness && element("p", {}, run.staleness),
    section("The busiest nodes", list(run.busiest, "There is no node.", busiest)),
  ];
}

export async function searchView(run, { words = "" }) {
  if (!words.trim()) return [element("h1", {}, "Search"), faint("Type a topic or a name in the box above.")];
  // A source and a destination may share an id.
  const kinds = run.busiest[0]?.kind ? ["source", "destination"] : [undefined];
  const [found, ...nodes] = await Promise.all([
    ask("search", { words, top: 20 }).catch((error) => error),
    ...kinds.map((kind) => ask("node", { id: words, kind }).catch(() => null)),
  ]);
  const named = nodes.filter(Boolean).map((node) => ({ ...node, why: "This is its id." }));
  if (found instanceof Error && !named.length) throw found;
  const isOther = (hit) => !named.some(({ id, kind }) => hit.id === id && hit.kind === (kind ?? undefined));
  const rows = [...named, ...(Array.isArray(found) ? found.filter(isOther) : [])];
  return [element("h1", {}, "Search: ", element("bdi", {}, words)), section("", hits(rows, "No node is about that."))];
}

export function draftView(run, { source = "", text = "", with: chosen = "" }) {
  const title = element("h1", {}, "Who is this for?");
  if (!run.takes_drafts) return [title, section("", faint("This run reads no drafts. Train one with --query-text."))];
  // A comma separates addresses, and is part of a name such as `Gasson, Di`.
  const others = chosen.split(/;|(?<=@[^,]*),/).map((id) => id.trim()).filter(Boolean);
  const options = { text: text || undefined, with: others, source: source.trim() || undefined };
  const fields = form("draft", "Suggest",
    field("From (optional)", element("input", { name: "source", value: source })),
    field("Draft", element("textarea", { name: "text", value: text, rows: 7 })),
    field("Already to (optional, with semicolons between)", element("input", { name: "with", value: chosen })));
  const suggest = async () => {
    const rows = await ask("predict", options);
    // A draft may come from a newcomer, so only a lookup tells that the sender is unknown, and whom a typo meant.
    const sender = options.source && await ask("node", { id: options.source, kind: "source" }).catch((error) => error);
    return [
      sender?.status === 404 && failure(new Error(`The sender is taken for a newcomer, as ${sender.message}.`)),
      predictions(rows, undefined, false),
    ];
  };
  const answer = text || others.length ? loading(suggest) : faint("Type a draft to see its likely destinations.");
  return [title, element("div.columns", {}, section("", fields), section("Likely destinations", answer))];
}

export function surprisesView(run, { since, until }) {
  const surprise = (row) => [
    element("div.row", {},
      element("span", {},
        nodeLink({ id: row.source, text: row.source_text, kind: "source" }, row.time), " → ",
        nodeLink({ id: row.destination, text: row.destination_text, kind: "destination" }, row.time), " ",
        when(row.time)),
      row.probability != null && element("span.figure", {}, percent(row.probability))),
    row.text && element("p.text", {}, cut(row.text, 240)),
    element("p.faint.text", {}, row.why),
  ];
  const input = element("input", { name: "since", value: since ?? "", placeholder: "the start of the test period" });
  const end = element("input", { name: "until", value: until ?? "", placeholder: "the last event" });
  const rows = async () => {
    const found = await ask("surprises", { since, until, top: 25 });
    const isFitted = found.some((row) => timeOrder(row.time) <= timeOrder(run.fitted_until));
    return [
      isFitted && faint("The model was fitted on some of this period's events, so those look less odd than they were."),
      list(found, "No event falls in that period.", surprise),
    ];
  };
  return [
    element("h1", {}, "Surprises"),
    faint("The events that the model expected least, first the oddest, each with the probability that it gave them."),
    section("", form("surprises", "List", field("Since", input), field("Until", end))),
    section("", loading(rows)),
  ];
}
