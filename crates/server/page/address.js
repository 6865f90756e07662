// A view's state, all of which is in its address. That is a fragment, so ids and drafts reach no proxy's log.

/** The address of a view. An option may be a list, and one that is empty or false is left out. */
export function address(name, options = {}) {
  const pairs = Object.entries(options).flatMap(([key, values]) => [values].flat().filter(Boolean).map((own) => [key, own]));
  const query = new URLSearchParams(pairs).toString();
  return `#/${name}${query && "?"}${query}`;
}

/** Goes to a view. If it is the one shown, it is asked for again, as events may have come or an error passed. */
export function go(name, options) {
  const before = location.hash;
  location.hash = address(name, options);
  if (location.hash === before) dispatchEvent(new HashChangeEvent("hashchange"));
}

/** The view that the address names. */
export function currentView() {
  let shown = location.hash;
  const [, name, query] = shown.match(/^#?\/?([^?]*)\??(.*)$/);
  const parameters = new URLSearchParams(query);
  const options = new Map([...parameters.keys()].map((key) => [key, parameters.getAll(key)]));
  return {
    name,
    get: (key) => options.get(key)?.[0],
    all: (key) => options.get(key) ?? [],
    /** Changes options in place. A view stays on the screen while the next one loads, and then changes nothing. */
    set(changes) {
      if (location.hash !== shown) return false;
      for (const [key, values] of Object.entries(changes)) options.set(key, [values].flat().filter(Boolean));
      history.replaceState(history.state, "", address(name, Object.fromEntries(options)));
      shown = location.hash;
      return true;
    },
  };
}
