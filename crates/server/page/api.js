// Requests to the server that sent this page.

const TOKEN = "cross-token";

/** Keeps a token that was typed, for this tab only. */
export function keepToken(token) {
  sessionStorage.setItem(TOKEN, token);
}

/** Takes the token out of the link that the server printed. It ends with that server, so every tab may have it. */
export function keepLinkedToken() {
  const [, token] = location.hash.match(/^#token=(\w+)$/) ?? [];
  if (!token) return;
  localStorage.setItem(TOKEN, token);
  sessionStorage.removeItem(TOKEN);
  history.replaceState(null, "", "#/");
}

const keptToken = () => sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);

export const hasToken = () => keptToken() !== null;

/** The answer of a route under /v1. A refusal is thrown as an Error with its `status`. */
export async function ask(route, options) {
  const token = keptToken();
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const request = options ? { method: "POST", headers, body: JSON.stringify(options) } : { headers };
  const response = await fetch(`v1/${route}`, request).catch(() => {
    throw new Error("The server does not answer. Is `cross serve` still running?");
  });
  const answer = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}
