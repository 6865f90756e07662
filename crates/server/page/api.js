// Requests to the server that sent this page.

const TOKEN = "cross-token";

/** Keeps the token for this tab only. */
export function keepToken(token) {
  sessionStorage.setItem(TOKEN, token);
}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;

/** The answer of a route under /v1. A refusal is thrown as an Error with its `status`. */
export async function ask(route, options) {
  const token = sessionStorage.getItem(TOKEN);
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const request = options ? { method: "POST", headers, body: JSON.stringify(options) } : { headers };
  const response = await fetch(`v1/${route}`, request).catch(() => {
    throw new Error("The server does not answer. Is `cross serve` still running?");
  });
  const answer = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}
