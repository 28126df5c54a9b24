// Everything from the cluster reaches the page through textContent, never as markup.
const LABELS = 210, ROW = 38, GAP = 5, FLAT = 40, GROUP = 100, COLUMNS = 120;
const CLAIMS = ["booking", "hold", "gang", "maintenance"];
const $ = id => document.getElementById(id);
const opened = new Set();
let chart = data.chart, span = data.span, from = chart.now - span / 16, width = 0;

const x = time => LABELS + (width - LABELS) * Math.min(Math.max(((time ?? Infinity) - from) / span, 0), 1);
const moment = (time, options) => new Date(time * 1000).toLocaleString([], {hour: "2-digit", minute: "2-digit", hour12: false, ...options});
const dated = time => moment(time, {weekday: "short", month: "short", day: "numeric"});
const clipped = (text, letters) => text.length > letters ? text.slice(0, Math.max(letters - 1, 0)) + "…" : text;

function add(parent, tag, attributes, text, tip) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text ?? "";
  made.tip = tip;
  return parent.appendChild(made);
}

function groups() {
  const byLabel = Map.groupBy(chart.nodes, lane => lane.group), found = [];
  for (const [label, lanes] of [...byLabel].sort(([a], [b]) => a.localeCompare(b)))
    for (let first = 0; first < lanes.length; first += GROUP) {
      const part = lanes.slice(first, first + GROUP), range = `${first + 1}–${first + part.length}`;
      found.push({name: `${clipped(label || "nodes", 18)} ${range}`, key: `${label}/${first}`, lanes: part});
    }
  return found;
}

function drawNode(svg, lane, y) {
  add(svg, "text", {x: 14, y: y + ROW / 2 + 4}, clipped(lane.node, 27), `${lane.node}\n${lane.capacity} ${chart.resource}`);
  add(svg, "rect", {class: "lane", x: LABELS, y, width: width - LABELS, height: ROW});
  const claims = [];
  let filled = 0;
  for (const bar of lane.bars) {
    const left = x(bar.start), wide = x(bar.end) - left, high = Math.max(Math.min(bar.share, 1) * ROW, 1);
    let top = y;
    if (bar.kind === "pod") top += Math.max(ROW - (filled += bar.share * ROW), 0);
    else {
      // Pods stack up from the floor. Claims hang from the ceiling, below those that they overlap.
      const above = claims.filter(each => each.left < left + wide && left < each.right).map(each => each.bottom);
      top = Math.min(Math.max(y, ...above), y + ROW - high);
      claims.push({left, right: left + wide, bottom: top + high});
    }
    if (wide <= 0) continue;
    const tip = `${bar.kind} ${bar.name}\n${Math.round(bar.share * 100)}% of ${lane.node}\n${dated(bar.start)} to ${bar.end ? dated(bar.end) : "no known end"}\n${bar.note}`;
    add(svg, "rect", {class: bar.kind, x: left, y: top, width: wide, height: high}, "", tip.trim());
    const start = left < x(chart.now) && x(chart.now) + 40 < left + wide ? x(chart.now) : left;
    if (high >= 13 && wide > 40)
      add(svg, "text", {class: `name ${bar.kind === "pod" ? "" : "claimed"}`, x: start + 5, y: top + high / 2 + 4},
        clipped(bar.name.replace(/^.*\//, "").replace(/^berth-(.*)-[0-9a-f]{8}$/, "$1"), Math.floor((left + wide - start - 8) / 6.5)));
  }
}

function drawGroup(svg, group, y) {
  const isOpen = opened.has(group.key), toggle = () => { opened[isOpen ? "delete" : "add"](group.key); draw(); };
  const label = add(svg, "text", {class: "toggle", y: y + ROW / 2 + 4, tabindex: 0, role: "button"}, `${isOpen ? "▾" : "▸"} ${group.name}`);
  label.onclick = toggle;
  label.onkeydown = event => event.key === "Enter" && toggle();
  const bars = group.lanes.flatMap(lane => lane.bars), step = (width - LABELS) / COLUMNS;
  const shares = Object.fromEntries(["pod", ...CLAIMS].map(kind => [kind, new Float64Array(COLUMNS)]));
  for (const bar of bars)
    for (let column = Math.floor((x(bar.start) - LABELS) / step); column < (x(bar.end) - LABELS) / step - 1e-6; column++)
      shares[bar.kind][column] += bar.share / group.lanes.length;
  const tip = Object.entries(Object.groupBy(bars, bar => bar.kind)).map(([kind, all]) => `${kind}: ${new Set(all.map(bar => bar.name)).size}`);
  const area = (kind, heights, base, way) => add(svg, "path", {class: kind, d: `M${LABELS} ${base}` +
    [...heights].map((share, column) => `V${base + way * Math.min(share, 1) * ROW}H${LABELS + (column + 1) * step}`).join("") + `V${base}Z`}, "", tip.join("\n"));
  add(svg, "rect", {class: "lane", x: LABELS, y, width: width - LABELS, height: ROW}, "", `${group.lanes.length} nodes\n${tip.join("\n")}`);
  area("load", shares.pod, y + ROW, -1);
  for (const kind of CLAIMS) {
    // A claim on one node of a hundred must still show.
    const runs = [...shares[kind]].map(share => share && Math.max(share, 0.15));
    for (let first = 0, last; first < COLUMNS; first = last) {
      for (last = first + 1; runs[last] === runs[first]; last++);
      if (runs[first]) add(svg, "rect", {class: kind, x: LABELS + first * step, y, width: (last - first) * step, height: Math.min(runs[first], 1) * ROW}, "", tip.join("\n"));
    }
  }
}

function drawAxis(lanes, height) {
  const step = [10, 60, 300, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400, 604800, 2592000].find(each => span / each < (width - LABELS) / 85) ?? span;
  const offset = new Date(from * 1000).getTimezoneOffset() * 60;
  for (let time = Math.ceil((from - offset) / step) * step + offset; time < from + span; time += step) {
    add(lanes, "line", {class: "rule", x1: x(time), x2: x(time), y1: 0, y2: height, opacity: 0.5, "pointer-events": "none"});
    const options = step < 60 ? {second: "2-digit"} : step < 86400 ? {weekday: "short"} : {month: "short", day: "numeric", hour: undefined, minute: undefined};
    if (Math.abs(x(time) - x(chart.now)) > 50 && x(time) < width - 35) add($("axis"), "text", {x: x(time), y: 15, "text-anchor": "middle"}, moment(time, options));
  }
  if (from <= chart.now && chart.now <= from + span) {
    add(lanes, "line", {class: "now", x1: x(chart.now), x2: x(chart.now), y1: 0, y2: height});
    add($("axis"), "text", {x: x(chart.now), y: 15, "text-anchor": "middle", "font-weight": 700}, "now");
  }
}

function draw() {
  const svg = $("lanes");
  width = Math.max(document.querySelector("header").clientWidth, 600);
  for (const each of [svg, $("axis")]) { each.replaceChildren(); each.setAttribute("width", width); }
  let rows = 0;
  const next = () => rows++ * (ROW + GAP);
  for (const group of chart.nodes.length > FLAT ? groups() : [{lanes: chart.nodes}]) {
    if (group.key) drawGroup(svg, group, next());
    if (!group.key || opened.has(group.key)) for (const lane of group.lanes) drawNode(svg, lane, next());
  }
  svg.setAttribute("height", rows * (ROW + GAP));
  drawAxis(svg, rows * (ROW + GAP));
  $("summary").textContent = `${chart.resource} on ${chart.nodes.length} nodes, at ${dated(chart.now)}`;
  $("waiting").textContent = `Waiting: ${chart.waiting.length + chart.unlisted}`;
  $("queue").replaceChildren();
  for (const each of chart.waiting) {
    const row = $("queue").insertRow();
    for (const text of [each.pod, dated(each.since), each.expectedStart ? dated(each.expectedStart) : "not foreseen", each.reasons.join("; ")])
      row.insertCell().textContent = text;
  }
}

function look(newFrom, newSpan) { from = newFrom; span = newSpan; draw(); }
function zoom(factor, at = Math.max(from, chart.now)) {
  const bounded = Math.min(Math.max(span * factor, 60), 366 * 86400);
  look(at - (at - from) * bounded / span, bounded);
}
$("in").onclick = () => zoom(0.5);
$("out").onclick = () => zoom(2);
$("earlier").onclick = () => look(from - span / 4, span);
$("later").onclick = () => look(from + span / 4, span);
$("reset").onclick = () => look(chart.now - data.span / 16, data.span);
$("theme").onclick = () => {
  const style = document.documentElement.style;
  style.colorScheme = (style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches) ? "light" : "dark";
};
$("lanes").onwheel = event => {
  if (!event.ctrlKey) return;
  event.preventDefault();
  zoom(event.deltaY > 0 ? 1.25 : 0.8, from + span * (event.offsetX - LABELS) / (width - LABELS));
};
document.onmousemove = event => {
  const tip = $("tip");
  tip.hidden = !event.target.tip;
  tip.textContent = event.target.tip ?? "";
  tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8)}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
};
onresize = draw;

async function refresh() {
  const began = Date.now();
  try {
    const response = await fetch("chart");
    if (!response.ok) throw new Error(await response.text());
    const fresh = await response.json();
    from += fresh.now - chart.now;
    chart = fresh;
    draw();
  } catch (error) {
    $("summary").textContent = `Out of date since ${dated(chart.now)}: ${error.message}`;
  }
  // Each refresh lists the cluster, so a large one is asked less often.
  setTimeout(refresh, Math.max(2000, 10 * (Date.now() - began)));
}
draw();
if (data.live) setTimeout(refresh, 2000);
