// Views describe elements, and `patch` makes the document match. What has not changed is left alone, so a refresh
// disturbs neither focus nor selection. Text only ever becomes text nodes, never markup.

const SVG_TAGS = new Set(["svg", "path", "rect", "line", "title"]);

/** Describes an element. `key` tells it from its siblings, `on...` are handlers, and what is false or null is left out. */
function h(tag, attributes, ...children) {
  const kept = children.flat(Infinity).filter(child => child !== false && child != null && child !== "");
  return {tag, attributes: attributes ?? {}, children: kept.map(child => child.tag ? child : {text: String(child)})};
}

function patch(parent, ...descriptions) {
  patchChildren(parent, h("", {}, descriptions).children);
}

function patchChildren(parent, descriptions) {
  const old = new Map([...parent.childNodes].map(node => [node.identity, node]));
  const counts = new Map();
  const nodes = descriptions.map(description => {
    const kind = `${description.tag ?? "text"} ${description.attributes?.key ?? ""}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    const identity = `${kind} ${counts.get(kind)}`;
    const node = old.get(identity) ?? Object.assign(create(description.tag), {identity});
    update(node, description);
    return node;
  });
  const wanted = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!wanted.has(node)) node.remove();
  arrange(parent, nodes);
}

function create(tag) {
  if (!tag) return document.createTextNode("");
  return SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
}

function update(node, {tag, text, attributes, children}) {
  if (!tag) {
    if (node.data !== text) node.data = text;
    return;
  }
  const before = node.described ?? {};
  for (const name of Object.keys({...before, ...attributes}))
    if (name !== "key" && before[name] !== attributes[name]) setAttribute(node, name, attributes[name]);
  node.described = attributes;
  patchChildren(node, children);
}

function setAttribute(node, name, value) {
  if (name.startsWith("on") || name === "selected") node[name] = value;
  else if (name === "value" && node.tagName === "INPUT") {
    if (node.value !== value) node.value = value;
  } else if (value === false || value == null) node.removeAttribute(name);
  else node.setAttribute(name, value === true ? "" : value);
}

/** Moving a node takes its focus and selection, so the others move around such a one. */
function arrange(parent, nodes) {
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node !== next && node.parentNode && isInUse(node)) while (node.previousSibling !== next.previousSibling) {
      next = next.nextSibling;
      next.previousSibling.remove();
    }
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function isInUse(node) {
  return node.contains(document.activeElement) || node.contains(getSelection().anchorNode);
}

/** A table whose rows become cards on a narrow screen. Each row has a `key` and one of its `cells` for each heading. */
function table(id, headings, rows) {
  return h("table", {id, key: id, class: "cards"},
    h("thead", {}, h("tr", {}, headings.map(heading => h("th", {scope: "col"}, heading)))),
    h("tbody", {}, rows.map(row =>
      h("tr", {key: row.key}, row.cells.map((cell, column) => h("td", {"data-heading": headings[column]}, cell))))));
}

const lengths = new Map();

/** The first items of a long list, and a button for more. */
function firstOf(name, items, step = 50) {
  const length = lengths.get(name) ?? step;
  const showMore = () => {
    lengths.set(name, length + 4 * step);
    render();
  };
  const button = h("button", {key: `more ${name}`, class: "more", onclick: showMore},
    `Show more (${number(items.length - length)} left)`);
  return [items.slice(0, length), items.length > length && button];
}

function copyable(command) {
  const copy = async ({currentTarget: button}) => {
    getSelection().selectAllChildren(button.previousSibling);
    await navigator.clipboard.writeText(command);
    button.classList.add("done");
    setTimeout(() => button.classList.remove("done"), 2000);
  };
  return h("div", {class: "command"}, h("code", {}, command), h("button", {type: "button", onclick: copy}, "Copy"));
}
