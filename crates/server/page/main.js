// Shows the view that the address names.

import { ask, hasToken, keepLinkedToken, keepToken } from "./api.js";
import { nodeView } from "./node.js";
import { address, element, failure, faint, field, fill, go, section } from "./parts.js";
import { draftView, overviewView, searchView, surprisesView } from "./views.js";

const VIEWS = new Map([
  ["", overviewView], ["search", searchView], ["node", nodeView], ["draft", draftView], ["surprises", surprisesView],
]);

const main = document.querySelector("main");
const words = document.querySelector("#words");

function tokenForm() {
  const token = element("input", { type: "password", required: true, pattern: "[!-~]+", autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    keepToken(token.value);
    show();
  };
  const fields = element("form.fields", { onsubmit }, field("Token", token), element("button", {}, "Open"));
  const refusal = hasToken() && failure(new Error("That token was not accepted."));
  setTimeout(() => token.focus());
  const hint = faint("Open the link that `cross serve` printed, or type the token that it was given.");
  return [element("h1", {}, "This server needs its token"), section("", refusal, hint, fields)];
}

async function view(name, options) {
  try {
    if (!VIEWS.has(name)) throw new Error("There is no such view.");
    const run = await ask("run");
    const leak = run.reads_future && element("p.error", {}, "This run's summaries read the future, so its scores are too good.");
    return [leak, ...await VIEWS.get(name)(run, options)];
  } catch (error) {
    if (error.status === 401) return tokenForm();
    return [element("h1", {}, "That cannot be shown"), failure(error), faint(element("a", { href: "#/" }, "Back to the overview"))];
  }
}

function show() {
  keepLinkedToken();
  const [, name, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  const options = Object.fromEntries(new URLSearchParams(query));
  if (name === "search") words.value = options.words ?? "";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === address(name) ? "page" : null;
  }
  document.title = `${options.id ?? options.words ?? (name || "overview")} · cross`;
  fill(main, () => view(name, options));
}

addEventListener("hashchange", () => {
  show();
  // A keyboard or a screen reader goes on from the new view.
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("textarea, input:not([type=range], [type=checkbox])")) return;
  event.preventDefault();
  words.focus();
  words.select();
});
document.querySelector("#search").addEventListener("submit", (event) => {
  event.preventDefault();
  go("search", { words: words.value });
});
show();
