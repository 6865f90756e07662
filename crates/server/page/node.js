// One node: its summaries along its activity, and its likely next links or its forecast at a time that the reader moves.

import { ask } from "./api.js";
import {
  address, count, cut, effects, element, faint, fill, hits, kindTag, list, nameOf, nodeLink, percent, predictions, section,
  shortTime, timeOrder, when,
} from "./parts.js";

/** The slider must rest this long before the server is asked, in milliseconds. */
const REST = 120;

export async function nodeView(run, options) {
  const { id, kind } = options;
  const whole = await ask("node", { id, kind });
  const state = { at: options.at, newOnly: Boolean(options.new_only) };
  const [about, chain, next, similar, recent] = Array.from({ length: 5 }, () => element("div"));

  const refresh = () => {
    const { at, newOnly } = state;
    const then = at ? ask("node", { id, kind, at }) : Promise.resolve(whole);
    fill(about, async () => heading(await then));
    fill(chain, async () => summaries(await then, whole, run));
    fill(recent, async () => events((await then).recent, at));
    fill(similar, async () => hits(await ask("similar", { id, kind, at, top: 5 }), "No node is like it yet.", at));
    if (run.forecast) {
      fill(next, () => ask("explain", { source: id, at }).then(forecast, (error) => faint(`${error.message}.`)));
    } else if (whole.is_source) {
      const rows = () => ask("predict", { source: id, at, new_only: newOnly, top: 8 });
      fill(next, async () => [
        predictions(await rows(), at, Boolean(run.time)),
        (await then).fitted_on && faint("The model was fitted on later events, so this is no forecast."),
      ]);
    }
    return then;
  };
  let shown = location.hash;
  const change = (changes) => {
    // The view stays on the screen while the next one loads, and the address is then that one's.
    if (location.hash !== shown) return;
    Object.assign(state, changes);
    history.replaceState(null, "", address("node", { id, kind, at: state.at, new_only: state.newOnly && "1" }));
    shown = location.hash;
    refresh();
  };
  const start = (await refresh()).time;

  const onchange = ({ target }) => change({ newOnly: target.checked });
  const newOnly = element("input", { type: "checkbox", checked: state.newOnly, onchange });
  return [
    about,
    whole.activity.length > 0 && section("Activity", activity(whole, start, (at) => change({ at }))),
    // On a narrow screen the first column is the one under the slider, where the links can be seen to follow it.
    element("div.columns.swapped", {},
      element("div", {},
        run.forecast
          ? section("Forecast", next)
          : whole.is_source && section("Likely next", element("label.faint", {}, newOnly, " only new links"), next),
        section("Similar", similar)),
      element("div", {}, run.time && section("Summaries", chain), section("Last events", recent))),
  ];
}

/** Who the node was at the time that is asked about. */
function heading(node) {
  const written = `${node.summaries.length} ${node.summaries.length === 1 ? "summary" : "summaries"}`;
  return [
    element("h1", {}, element("bdi", {}, nameOf(node))),
    node.text && !nameOf(node).includes(node.text) && element("p.text", {}, cut(node.text, 400)),
    element("p.faint", {}, kindTag(node), ` ${count(node.events, "event")}, ${written}`),
  ];
}

/** What the node will do within the run's horizon, and why. */
function forecast(why) {
  const shown = (amount) => Number(amount.toPrecision(3)).toLocaleString("en");
  const line = (name, figure) => element("div.row", {}, element("span", {}, name), element("span.figure", {}, figure));
  const amount = (name, key) =>
    key in why && line(name, `${shown(why[key])} (80%: ${shown(why[`${key}_low`])} to ${shown(why[`${key}_high`])})`);
  return [
    line(`Any event before ${shortTime(why.until)}`, percent(why.probability)),
    amount("Expected events", "count"),
    amount("Expected sum", "sum"),
    element("div.why", {}, faint(`A typical node has ${percent(why.typical_probability)}.`), effects(why.reasons)),
  ];
}

/** A bar for each period, a mark where a summary was written, and the slider under them. */
function activity({ activity: periods, summaries: chain }, start, onMove) {
  const highest = Math.max(1, ...periods.map((period) => period.events));
  const bars = periods.map((period) => {
    const bar = element("i");
    bar.style.height = period.events ? `${Math.max(2, (100 * period.events) / highest)}%` : "0";
    return element("div.period", { title: `${shortTime(period.start)}: ${count(period.events, "event")}` }, bar);
  });
  for (const summary of chain) {
    bars[summary.period]?.classList.add("written", ...(summary.turn ? ["turned"] : []));
  }

  // The slider's value is the number of periods that lie in the past.
  const value = periods.filter((period) => timeOrder(period.end) <= timeOrder(start)).length;
  const slider = element("input", { type: "range", min: 0, max: periods.length, value, ariaLabel: "The time to ask about" });
  const label = element("strong");
  const show = (time) => {
    bars.forEach((bar, index) => bar.classList.toggle("later", index >= slider.valueAsNumber));
    slider.ariaValueText = label.textContent = `Seen from ${shortTime(time)}`;
  };
  let timer;
  slider.oninput = () => {
    const at = periods[slider.valueAsNumber]?.start;
    show(at ?? periods.at(-1).end);
    clearTimeout(timer);
    timer = setTimeout(() => slider.isConnected && onMove(at), REST);
  };
  show(start);
  const lengthOf = (period) => timeOrder(period.end) - timeOrder(period.start);
  const isIdle = !periods.at(-1).events && lengthOf(periods.at(-1)) > 2 * lengthOf(periods[0]);
  const description = `Events in ${periods.length} periods, at most ${highest} in one`;
  return [
    element("div.chart", { role: "img", ariaLabel: description }, bars),
    slider,
    element("div.axis", {}, when(periods[0].start), label, when(periods.at(-1).end)),
    isIdle && faint(`It has had no event since ${shortTime(periods.at(-1).start)}, and that time is not drawn to scale.`),
    chain.length > 0 && faint("● a summary was written; ◆ the topics turned"),
  ];
}

function summaries(then, whole, run) {
  const later = whole.summaries.length - then.summaries.length;
  const entry = ({ time, text, turn, extract }) => element(turn ? "li.turned" : "li", {},
    when(time), " ",
    turn && element("span.tag.turn", {}, `${turn.from.join(", ")} → ${turn.to.join(", ")}`), " ",
    extract && isMixed && element("span.tag", {}, "extract"),
    element("p.text", {}, text));
  if (!run.llm) return faint("This run's model reads no summaries.");
  if (!whole.summaries.length) return faint("This node has had too few events for a summary.");
  const extracts = whole.summaries.filter((summary) => summary.extract).length;
  const isMixed = extracts > 0 && extracts < whole.summaries.length;
  const writer = extracts === whole.summaries.length
    ? "Extracts of its events, by no language model"
    : `Written by ${run.llm}${isMixed ? ", but for the extracts" : ""}`;
  return [
    faint(`${writer}. Newest first${later ? `; ${later} more came later` : ""}.`),
    element("ol.chain", {}, then.summaries.map(entry).reverse()),
  ];
}

function events(rows, at) {
  return list(rows, "It has had no event yet.", (row) => [
    element("div.row", {},
      element("span", {},
        nodeLink({ id: row.source, text: row.source_text, kind: "source" }, at), " → ",
        nodeLink({ id: row.destination, text: row.destination_text, kind: "destination" }, at)),
      element("span.figure", {}, when(row.time))),
    row.text && element("p.text", {}, cut(row.text, 240)),
  ]);
}
