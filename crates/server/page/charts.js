// The drawings: a node's activity, its neighbourhood, and a run's quality over time.

import { element, faint, shape } from "./dom.js";
import { count, cut, percent, shortTime, timeOrder, when } from "./format.js";
import { nameOf, nodeAddress, shortName } from "./nodes.js";

/** The slider must rest this long before the server is asked, in milliseconds. */
const REST = 120;

/** A bar for each period, a mark where a summary was written, and the slider under them. */
export function activity({ activity: periods, summaries: chain }, start, onMove) {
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
    timer = setTimeout(() => onMove(at), REST);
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

/** A node among its partners and the `likely` next ones. They stand in two arcs, so that no name covers another. */
export function neighbourhood({ partners, ties, ...node }, likely, at) {
  const isSame = (one) => (other) => one.id === other.id && one.kind === other.kind;
  const around = [...partners, ...likely.filter((own) => !partners.some(isSame(own)))];
  if (!around.length) return faint("It has met nobody yet.");
  const rows = Math.ceil(around.length / 2);
  const half = 16 * rows + 8;
  const places = around.map((_, index) => {
    const y = 32 * (Math.floor(index / 2) - (rows - 1) / 2);
    return [(index % 2 ? -64 : 64) * Math.sqrt(1 - (0.85 * y / half) ** 2), y];
  });
  const events = (own) => (own.sent ?? 0) + (own.received ?? 0);
  const most = Math.max(1, ...around.map(events));
  const line = (kind, [x1, y1], [x2, y2], width = 1) => shape("line", { class: kind, x1, y1, x2, y2, "stroke-width": width });
  const isLikely = (own) => likely.some(isSame(own));
  const spoke = (own, index) => [
    events(own) > 0 && line("met", [0, 0], places[index], 1.5 + (5 * events(own)) / most),
    isLikely(own) && line("likely", [0, 0], places[index], 1.5),
  ];
  const dot = (own, index) => {
    const [x, y] = places[index];
    const counts = events(own) ? `${count(own.sent, "event")} to it, ${own.received} from it` : "likely next";
    return shape("a", { href: nodeAddress(own, at), class: isLikely(own) ? "likely" : "met" },
      shape("title", {}, `${nameOf(own)}: ${counts}`),
      shape("circle", { cx: x, cy: y, r: 5 }),
      shape("text", { x: x + 9 * Math.sign(x), y: y + 4, "text-anchor": x > 0 ? "start" : "end" }, cut(shortName(own), 17)));
  };
  return [
    shape("svg", { class: "ego", viewBox: `-210 ${-half} 420 ${2 * half}`, "aria-label": `The neighbourhood of ${nameOf(node)}` },
      ties.map(([one, other]) => line("tie", places[one], places[other])),
      around.map(spoke), around.map(dot), shape("circle", { class: "self", r: 8 })),
    faint(`Its commonest partners of late: a thicker line has more events, and a thin one joins two that have met.${
      likely.length ? " Dashed links are likely next." : ""}`),
  ];
}

/** One figure of each of a run's checks, beside what was usual before it. */
export function qualityChart(checks, signal) {
  const x = (index) => 34 + (360 * (index + 0.5)) / checks.length;
  const y = (share) => 108 - 100 * share;
  const curve = (kind, figureOf) => {
    const points = checks.flatMap((check, index) => (figureOf(check) == null ? [] : `${x(index)},${y(figureOf(check))}`));
    return shape("polyline", { class: kind, points: points.join(" ") });
  };
  const measured = (check) => check.figures[signal]?.value;
  const level = (share) => [
    shape("line", { class: "tie", x1: 34, x2: 394, y1: y(share), y2: y(share) }),
    shape("text", { x: 30, y: y(share) + 3, "text-anchor": "end" }, percent(share)),
  ];
  const dot = (check, index) => measured(check) != null &&
    shape("circle", { class: check.verdict, cx: x(index), cy: y(measured(check)), r: check.verdict === "dropped" ? 4 : 2.5 },
      shape("title", {}, `${shortTime(check.last)}: ${percent(measured(check))}, ${check.verdict}`));
  return [
    shape("svg", { class: "quality", viewBox: "0 0 400 114", role: "img", "aria-label": `${signal} in ${count(checks.length, "period")}` },
      [0, 0.5, 1].map(level), curve("expected", (check) => check.expected[signal]), curve("measured", measured), checks.map(dot)),
    element("div.axis", {}, when(checks[0].first), when(checks.at(-1).last)),
  ];
}
