// Shows the view that the address names.

import { address, currentView, go } from "./address.js";
import { ask, hasToken, keepLinkedToken, keepToken } from "./api.js";
import { element, failure, faint, field, fill, form, section, settled } from "./dom.js";
import { nodeView } from "./node.js";
import { offerNames } from "./nodes.js";
import { draftView, overviewView, quietView, searchView, surprisesView } from "./views.js";

const ranks = (run) => run.time && !run.forecast;

/** Each view, with its name in the menu, and whether a run can answer it. */
const VIEWS = new Map([
  ["", { draw: overviewView, label: "Overview" }],
  ["search", { draw: searchView }],
  ["node", { draw: nodeView }],
  ["draft", { draw: draftView, label: "Draft", suits: ranks }],
  ["surprises", { draw: surprisesView, label: "Surprises", suits: ranks }],
  ["quiet", { draw: quietView, label: "Going quiet", suits: (run) => run.forecast }],
]);
/** Scrolling must rest this long before its position is kept, in milliseconds. */
const REST = 100;

const [main, menu, words] = ["main", "nav", "#words"].map((selector) => document.querySelector(selector));

function tokenForm() {
  const token = element("input", { type: "password", required: true, pattern: "[!-~]+", autocomplete: "off" });
  const fields = form("Open", () => (keepToken(token.value), show()), field("Token", token));
  const refusal = hasToken() && failure(new Error("That token was not accepted."));
  setTimeout(() => token.focus());
  const hint = faint("Open the link that `cross serve` printed, or type the token that it was given.");
  return [element("h1", {}, "This server needs its token"), section("", refusal, hint, fields)];
}

async function draw(view) {
  try {
    const run = await ask("run");
    const offered = [...VIEWS].filter(([, { suits }]) => !suits || suits(run));
    const link = ([name, { label }]) => element("a", { href: address(name), ariaCurrent: name === view.name ? "page" : null }, label);
    menu.replaceChildren(...offered.filter(([, { label }]) => label).map(link));
    const found = new Map(offered).get(view.name);
    if (!found) throw new Error("This run has no such view.");
    const leak = run.reads_future && element("p.error", {}, "This run's summaries read the future, so its scores are too good.");
    return [leak, await found.draw(run, view)];
  } catch (error) {
    if (error.status === 401) return tokenForm();
    return [element("h1", {}, "That cannot be shown"), failure(error), faint(element("a", { href: "#/" }, "Back to the overview"))];
  }
}

/** The view that is loading, if any. Until it is whole, the scroll position is not its own. */
let arriving;

async function show() {
  keepLinkedToken();
  const [view, top] = [(arriving = currentView()), history.state?.top ?? 0];
  if (view.name === "search") words.value = view.get("words") ?? "";
  document.title = `${view.get("id") ?? view.get("words") ?? (view.name || "overview")} · cross`;
  await fill(main, () => draw(view)).load;
  if (arriving === view) scrollTo(0, top);
  await settled();
  if (arriving !== view) return;
  if (top) scrollTo(0, top);
  arriving = null;
}

history.scrollRestoration = "manual";
let timer;
const keepPosition = () => arriving || history.replaceState({ top: scrollY }, "");
addEventListener("scroll", () => {
  clearTimeout(timer);
  timer = setTimeout(keepPosition, REST);
});
addEventListener("click", keepPosition, { capture: true });
addEventListener("hashchange", () => {
  show();
  // A keyboard or a screen reader goes on from the new view.
  main.focus({ preventScroll: true });
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("select, textarea, input:not([type=range], [type=checkbox])")) return;
  event.preventDefault();
  words.focus();
  words.select();
});
words.after(offerNames(words, undefined, ({ id, kind }) => go("node", { id, kind })));
document.querySelector("#search").addEventListener("submit", (event) => {
  event.preventDefault();
  go("search", { words: words.value });
});
show();
