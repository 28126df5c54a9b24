// The view lives in the address, after the #, so that it can be bookmarked and sent.

const asked = name => new URLSearchParams(location.hash.slice(1)).get(name) ?? "";

/** This address with some changes. An empty value is left out. */
function addressWith(changes) {
  const parameters = new URLSearchParams(location.hash.slice(1));
  for (const [name, value] of Object.entries(changes))
    if (value) parameters.set(name, value);
    else parameters.delete(name);
  return `#${String(parameters).replaceAll("%3A", ":").replaceAll("%2F", "/")}`;
}

/** Unlike a link, it adds no step to the browser's history. */
function go(changes) {
  history.replaceState(null, "", addressWith(changes));
  follow();
}

const opened = () => new Set(asked("open").split("|").filter(Boolean));

function toggle(key) {
  const keys = opened();
  if (!keys.delete(key)) keys.add(key);
  go({open: [...keys].join("|")});
}

/** A test of some texts against the search: each of its words must be in one of them. */
function searchTest() {
  const words = asked("q").toLowerCase().split(/\s+/).filter(Boolean);
  return (...texts) => {
    const text = texts.join(" ").toLowerCase();
    return words.every(word => text.includes(word));
  };
}

const isSearching = () => asked("q").trim() !== "";
