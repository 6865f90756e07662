// The views other than a node's. Each takes the run's overview and its own state, and returns its elements.

import { go } from "./address.js";
import { ask } from "./api.js";
import { qualityChart } from "./charts.js";
import { element, failure, faint, field, figure, fill, form, loading, row, section } from "./dom.js";
import { count, justAfter, percent, prose, quoted, shortTime, timeOrder, when } from "./format.js";
import { disclosure, forecastReasons, hits, list, predictions, saveButton } from "./lists.js";
import { bothEnds, nodeLink, picker } from "./nodes.js";

/** The rows that a long list starts with and grows by, and the most that the server gives. */
const [PAGE, MOST] = [25, 1000];

/** A list of `load(top)` that a button makes longer. */
function growing(view, load, draw) {
  const place = element("div");
  const show = () => fill(place, async () => {
    const top = Number(view.get("top") ?? PAGE);
    const rows = await load(top);
    const onclick = () => view.set({ top: String(Math.min(MOST, top + PAGE)) }) && show();
    return [draw(rows), rows.length === top && top < MOST && element("button.plain", { onclick }, "More")];
  });
  return show();
}

export function overviewView(run) {
  const history = `${count(run.nodes, "node")} and ${count(run.events, "event")}`;
  const item = (node) => row(nodeLink(node), figure(count(node.events, "event")));
  return [
    element("h1", {}, run.dataset),
    faint(run.time ? `${history}, up to ${shortTime(run.time)}.` : `${history}.`),
    faint(`Model: ${run.model}. Summaries: ${run.llm ?? "none"}.`),
    run.forecast && faint(`It forecasts ${run.forecast}.`),
    run.staleness && element("p", {}, run.staleness),
    element("div.columns", {},
      section("The busiest nodes", list("nodes", run.busiest, { empty: "There is no node.", item })),
      run.time && section("Quality over time", loading(() => ask("quality").then(quality)))),
  ];
}

function quality(checks) {
  const signal = ["recall", "auc"].find((name) => checks.some((check) => name in check.figures));
  if (!signal) return faint("Nothing is measured yet. `cross update` measures a run on each day's new events.");
  const meaning = signal === "auc" ? "The AUC of its forecasts" : "The share of new events that its lists had foreseen";
  const drops = checks.filter((check) => check.verdict === "dropped").slice(-3).reverse();
  const flat = ({ first, last, events, figures, expected, verdict, refitted }) =>
    ({ first, last, events, [signal]: figures[signal]?.value, expected: expected[signal], verdict, refitted });
  return [
    faint(`${meaning}. The dashed line is what was usual before.`),
    qualityChart(checks, signal),
    drops.map((check) => element("p.error", {}, `It dropped up to ${shortTime(check.last)}. ${check.changes.join(" ")}`)),
    saveButton("quality", checks.map(flat)),
  ];
}

export async function searchView(run, view) {
  const words = view.get("words") ?? "";
  if (!words.trim()) return [element("h1", {}, "Search"), faint("Type a topic or a name in the box above.")];
  const named = await ask("names", { text: words });
  const isOther = (hit) => !named.some(({ id, kind }) => hit.id === id && (hit.kind ?? null) === kind);
  // Data without any text has no topics, which is no fault of the question.
  const about = ask("search", { words, top: 20 }).then(
    (found) => hits("search", found.filter(isOther), "No other node is about that."),
    (error) => (error.status === 422 ? faint(`Nothing is found, as ${error.message}.`) : failure(error)));
  return [
    element("h1", {}, "Search: ", element("bdi", {}, words)),
    named.length > 0 && section("With that in their name or id", hits("names", named)),
    section("About that", loading(() => about)),
  ];
}

export function draftView(run, view) {
  const kind = (end) => (run.two_kinds ? end : undefined);
  const answer = element("div");
  const suggest = () => fill(answer, async () => {
    const asked = { source: view.get("source"), text: view.get("text"), with: view.all("with") };
    if (!asked.source && !asked.text && !asked.with.length) return faint("Fill in any of the fields to see the likely destinations.");
    const rows = await ask("predict", asked);
    // A draft may come from a newcomer, so only a lookup tells that the sender is unknown, and whom a typo meant.
    const sender = asked.source && await ask("node", { id: asked.source, kind: "source" }).catch((error) => error);
    return [
      sender?.status === 404 && failure(new Error(`The source is taken for a newcomer, as ${sender.message}.`)),
      predictions(run, view, rows, asked),
    ];
  });
  // Each change goes into the address at once, so that the draft is still there after a look at a node.
  const change = (changes) => view.set(changes) && suggest();
  const source = picker("From", { kind: kind("source"), ids: view.all("source"), onchange: (ids) => change({ source: ids }) });
  const chosen = picker("Already to", { kind: kind("destination"), ids: view.all("with"), several: true, onchange: (ids) => change({ with: ids }) });
  const text = element("textarea", { value: view.get("text") ?? "", rows: 7, onchange: () => change({ text: text.value }) });
  const submit = async () => change({ source: await source.ids(), with: await chosen.ids(), text: text.value });
  const draft = run.takes_drafts ? field("Draft", text) : faint("A run that is trained with --query-text reads a draft's text too.");
  return [
    element("h1", {}, run.two_kinds ? "What goes with this?" : "Who is this for?"),
    element("div.columns", {}, section("", form("Suggest", submit, source, draft, chosen)), section("Likely destinations", suggest())),
  ];
}

function noneIfEmpty(error) {
  if (error.message.includes("has no event in the period")) return [];
  throw error;
}

export function surprisesView(run, view) {
  const [since, until] = [view.get("since"), view.get("until")];
  const item = (own) => [
    row([bothEnds(run, own, justAfter(own.time)), " ", when(own.time)], own.probability != null && figure(percent(own.probability))),
    own.others && faint("Also to ", element("bdi", {}, own.others)),
    quoted(own.text),
    element("p.faint.text", {}, prose(own.why)),
  ];
  const draw = (rows) => [
    rows.length > 0 && faint("From ", when(rows[0].since), " to ", when(until ?? run.time)),
    run.fitted_until && rows.some((own) => timeOrder(own.time) <= timeOrder(run.fitted_until)) &&
      faint("The model was fitted on some of this period's events, so those look less odd than they were."),
    list("surprises", rows, { empty: "No event falls in that period.", heading: "The chance that the model gave it", item }),
  ];
  const start = element("input", { value: since ?? "", placeholder: "the start of the test period" });
  const end = element("input", { value: until ?? "", placeholder: "the last event" });
  const submit = () => go("surprises", { since: start.value.trim(), until: end.value.trim() });
  const period = form("List", submit, field("Since", start), field("Until", end));
  period.classList.add("inline");
  return [
    element("h1", {}, "Surprises"),
    faint("The events that the model expected least, the oddest first."),
    section("", period),
    section("", growing(view, (top) => ask("surprises", { since, until, top }).catch(noneIfEmpty), draw)),
  ];
}

export function quietView(run, view) {
  const item = (own) => {
    const load = () => ask("explain", { source: own.id }).then(forecastReasons);
    const [button, panel] = disclosure(view, `why ${own.id}`, { label: "why", ariaLabel: `Why ${own.id}`, load });
    const node = { ...own, kind: run.two_kinds ? run.forecast_kind : null };
    return [row(nodeLink(node), figure(percent(own.chance_of_no_event)), button), panel];
  };
  const draw = (rows) => list("quiet", rows.map(({ id, probability, ...own }) => ({ id, chance_of_no_event: 1 - probability, ...own })), {
    empty: "No node has been active of late.",
    heading: rows.length > 0 && ["Chance of no event before ", when(rows[0].until)],
    item,
  });
  return [
    element("h1", {}, "Likeliest to go quiet"),
    faint(`Of the nodes that were active in the last horizon. The run forecasts ${run.forecast}.`),
    section("", growing(view, (top) => ask("predict", { all: true, at_risk: true, top }), draw)),
  ];
}
