// Numbers, times and texts as a reader sees them.

import { element } from "./dom.js";

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const amount = (number) => Number(number.toPrecision(3)).toLocaleString("en");

export const signed = (number) => `${number < 0 ? "−" : "+"}${Math.abs(number).toFixed(2)}`;

export function percent(probability) {
  const hundredths = 100 * probability;
  if (hundredths >= 99.5) return probability < 1 ? "> 99%" : "100%";
  return probability > 0 && hundredths < 0.001 ? "< 0.001%" : `${Number(hundredths.toPrecision(2))}%`;
}

const isStep = (time) => !Number.isNaN(Number(time));

/** A calendar time in UTC, without the parts that are zero, or a number of steps as it is. */
export function shortTime(time) {
  const [, day, clock] = time.match(/^(\d{4}-\d\d-\d\d)T([\d:]+)/) ?? [];
  if (!day) return time;
  return clock === "00:00:00" ? day : `${day} ${clock.replace(/:00$/, "")} UTC`;
}

/** A number that sorts times, whether they are dates or steps. */
export const timeOrder = (time) => (isStep(time) ? Number(time) : Date.parse(time));

/** A second or a step later, from where an event of this time can be seen. */
export const justAfter = (time) =>
  (isStep(time) ? String(Number(time) + 1) : new Date(Date.parse(time) + 1000).toISOString().replace(".000", ""));

export const when = (time) => time && element("time", { title: time }, shortTime(time));

/** One of the server's sentences, with its times as the page shows all others. */
export const prose = (text) =>
  text.split(/(\d{4}-\d\d-\d\dT[\d:.]+Z)/).map((part, index) => (index % 2 ? when(part) : part));

export function cut(text, length) {
  const letters = [...text];
  return letters.length > length ? `${letters.slice(0, length).join("")}…` : text;
}

/** The start of a user's text, as a paragraph. */
export const quoted = (text, length = 240) => text && element("p.text", {}, cut(text, length));
