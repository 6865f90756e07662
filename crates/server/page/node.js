// One node, at a time that the reader moves: what it did, what changed, and what is likely next.

import { ask } from "./api.js";
import { activity, neighbourhood } from "./charts.js";
import { element, faint, field, fill, form, row, section, tag } from "./dom.js";
import { count, prose, quoted, shortTime, timeOrder, when } from "./format.js";
import { disclosure, event, forecast, hits, list, listedEnd, predictions, saveButton } from "./lists.js";
import { endOf, nameOf, picker } from "./nodes.js";

/** The likely next links that are listed, and those of them that are drawn. */
const [LISTED, DRAWN] = [8, 4];

export async function nodeView(run, view) {
  const [id, kind] = [view.get("id"), view.get("kind")];
  const whole = await ask("node", { id, kind });
  const ends = ["source", "destination"].filter((end) => whole[`is_${end}`]);
  const hasForecast = run.forecast && (!whole.kind || whole.kind === run.forecast_kind);
  const hasLists = !run.forecast && ends.length > 0;
  const [about, chain, next, around, brief, similar, recent] = Array.from({ length: 7 }, () => element("div"));
  let then;

  /** Fills a place with what needs an earlier event of the node. */
  const fillIfActive = (place, load) =>
    fill(place, async () => ((await then).events || !run.time ? load() : faint("It has had no event yet.")));
  const showNext = () => {
    const [at, end] = [view.get("at"), ends.find((own) => own === view.get("as")) ?? ends[0]];
    const asked = {
      [end]: id, at, type: view.get("type"), new_only: Boolean(view.get("new_only")),
      where: view.all("where"), exclude: view.all("exclude"), top: LISTED,
    };
    const rows = then.then((node) => (hasLists && (node.events || !at) ? ask("predict", asked) : []));
    const caveat = async () => (await then).fitted_on && faint("The model was fitted on later events, so this is no forecast.");
    if (hasForecast) fillIfActive(next, async () => [forecast(await ask("explain", { source: id, at })), await caveat()]);
    if (hasLists) fillIfActive(next, async () => [await caveat(), predictions(run, view, await rows, asked)]);
    const likely = rows.then((found) => found.slice(0, DRAWN).map((own) => endOf(run, own, listedEnd(asked))), () => []);
    fill(around, async () => neighbourhood(await then, await likely, at));
  };
  const showBrief = () => run.time && fillIfActive(brief, async () => {
    const periods = (await then).activity;
    const since = view.get("since") ?? periods[Math.floor(0.75 * periods.length)].start;
    if (timeOrder(since) >= timeOrder((await then).time)) return faint("That period starts after the time that is shown.");
    return claims(run, view, await ask("brief", { id, kind, since, until: view.get("at") }));
  });
  const showAll = () => {
    const at = view.get("at");
    then = at ? ask("node", { id, kind, at }) : Promise.resolve(whole);
    fill(about, async () => heading(await then));
    fill(chain, async () => summaries(await then, whole, run));
    const events = { empty: "It has had no event yet.", item: (own) => event(run, own, at) };
    fill(recent, async () => list("events", (await then).recent, events));
    fillIfActive(similar, async () => hits("similar", await ask("similar", { id, kind, at, top: 5 }), "No node is like it yet.", at));
    showNext();
    showBrief();
  };
  showAll();

  const since = element("input", { value: view.get("since") ?? "", placeholder: "the last quarter of its time" });
  const sinceForm = form("Compare", () => view.set({ since: since.value.trim() }) && showBrief(), field("Since", since));
  sinceForm.classList.add("inline");
  return [
    about,
    whole.activity.length > 0 && section("Activity", activity(whole, (await then).time, (at) => view.set({ at }) && showAll())),
    // On a narrow screen the first column is the one under the slider, where the links can be seen to follow it.
    element("div.columns.swapped", {},
      element("div", {},
        hasForecast && section("Forecast", next),
        hasLists && section("Likely next", controls(run, view, ends, (changes) => view.set(changes) && showNext()), next),
        section("Neighbourhood", around),
        section("Similar", similar)),
      element("div", {},
        run.time && section("What changed", sinceForm, brief),
        run.llm && run.time && section("Summaries", chain),
        section("Last events", recent))),
  ];
}

/** Who the node was at the time that is asked about. */
function heading(node) {
  const written = node.summaries.length > 0 && `, ${node.summaries.length} ${node.summaries.length === 1 ? "summary" : "summaries"}`;
  return [
    element("h1", {}, element("bdi", {}, nameOf(node))),
    !nameOf(node).includes(node.text) && quoted(node.text, 400),
    faint(tag(node.kind), ` ${count(node.events, "event")}`, written),
  ];
}

/** The direction, the type and the filters of a node's list. */
function controls(run, view, ends, change) {
  const choice = (label, key, options) => {
    const chosen = ([value, text]) => element("option", { value, selected: value === view.get(key) }, text);
    return element("select", { ariaLabel: label, onchange: ({ target }) => change({ [key]: target.value }) }, options.map(chosen));
  };
  const directions = { source: "Destinations", destination: "Sources" };
  const onchange = ({ target }) => change({ new_only: target.checked && "1" });
  const conditions = element("textarea", {
    rows: 2,
    value: view.all("where").join("\n"),
    placeholder: `${run.node_features[0]}=…`,
    onchange: () => change({ where: conditions.value.split("\n").map((line) => line.trim()) }),
  });
  const listed = run.two_kinds ? { source: "destination", destination: "source" }[ends[0]] : undefined;
  return [
    element("div.controls", {},
      ends.length > 1 ? choice("Direction", "as", ends.map((end) => [end, directions[end]])) : element("span", {}, directions[ends[0]]),
      run.types.length > 0 && choice("Type", "type", [["", "Any type"], ...run.types.toSorted().map((type) => [type, type])]),
      element("label", {}, element("input", { type: "checkbox", checked: Boolean(view.get("new_only")), onchange }), " only new links")),
    element("details", { open: Boolean(view.get("where") ?? view.get("exclude")) },
      element("summary", {}, "Filters"),
      element("div.fields", {},
        run.node_features.length > 0 && field(`Where, a condition on each line, of ${run.node_features.join(", ")}`, conditions),
        picker("Leave out", { kind: listed, ids: view.all("exclude"), several: true, onchange: (exclude) => change({ exclude }) }))),
  ];
}

/** A brief's sentences, each of which opens to its events. */
function claims(run, view, brief) {
  if (!brief.claims.length) return faint(`It has had no event since ${shortTime(brief.compared_since)}.`);
  const claim = ({ about, text, events }, index) => {
    const load = async () => events.map((own) => event(run, own, view.get("at")));
    const [button, panel] = disclosure(view, `${about} ${index}`, { label: count(events.length, "event"), load });
    return element("li", {}, row(prose(text), button), panel);
  };
  return [
    faint("From ", when(brief.since), " to ", when(brief.until), ", beside the period from ", when(brief.compared_since)),
    element("ol.list", {}, brief.claims.map(claim)),
    saveButton("brief", brief.claims.flatMap(({ about, text, events }) => events.map((own) => ({ about, claim: text, ...own })))),
  ];
}

function summaries(then, whole, run) {
  if (!whole.summaries.length) return faint("This node has had too few events for a summary.");
  const later = whole.summaries.length - then.summaries.length;
  const extracts = whole.summaries.filter((summary) => summary.extract).length;
  const isMixed = extracts > 0 && extracts < whole.summaries.length;
  const entry = ({ time, text, turn, extract }) => element(turn ? "li.turned" : "li", {},
    when(time), " ",
    turn && element("span.tag.turn", {}, `${turn.from.join(", ")} → ${turn.to.join(", ")}`), " ",
    tag(extract && isMixed && "extract"),
    element("p.text", {}, text));
  const writer = extracts === whole.summaries.length
    ? "Extracts of its events, by no language model"
    : `Written by ${run.llm}${isMixed ? ", but for the extracts" : ""}`;
  return [
    faint(`${writer}. Newest first${later ? `; ${later} more came later` : ""}.`),
    element("ol.chain", {}, then.summaries.map(entry).reverse()),
    then.summaries.length > 0 && saveButton("summaries", then.summaries),
  ];
}
