// One node. Pods stack up from the floor and reservations hang from the ceiling, so only what is left shows as free.
// All but pods are named on ribbons above the lane, where they hide nothing and nothing hides them.

const LANE_HEIGHT = 36, TEXT_HEIGHT = 13;
const KIND_NAMES = {pod: "Pod", booking: "Booking", hold: "Hold", gang: "Gang plan", maintenance: "Maintenance",
  unavailable: "Node", blocked: "Blocked by"};
const RESERVATIONS = ["booking", "hold", "gang"];

const overlap = (a, b) => a.start < (b.end ?? Infinity) && b.start < (a.end ?? Infinity);
const barKey = (lane, bar) => [lane.node, bar.kind, bar.name, bar.kind === "blocked" ? bar.end : ""].join("|");
const unitOf = (lane, calendar) => lane.resource === calendar.resource ? calendar.unit : "core";
const hasRibbon = bar => bar.kind !== "pod" && bar.kind !== "blocked";

/** Berth's own reservations are named after their work, between a prefix and a hash. */
const plainName = bar => bar.kind === "booking" ? bar.name : bar.name.replace(/\/berth-(?:hold|gang)-(.*)-[0-9a-f]{8}$/, "/$1");

/** Each bar gets the lowest place at which it meets none of those before it. */
function stack(bars, heightOf) {
  const places = new Map();
  for (const bar of bars) {
    let place = 0;
    for (const [other, at] of [...places].filter(([other]) => overlap(bar, other)).sort((a, b) => a[1] - b[1]))
      if (at < place + heightOf(bar) - 0.001) place = Math.max(place, at + heightOf(other));
    places.set(bar, place);
  }
  return places;
}

/** The top of each bar, as a share of the lane. An owner lies inside its booking. */
function tops(bars) {
  const found = stack(bars.filter(bar => RESERVATIONS.includes(bar.kind)), bar => bar.share);
  const bookings = new Map([...found].map(([bar, top]) => [bar.name, top]));
  const pods = bars.filter(bar => bar.kind === "pod"), onFloor = pods.filter(pod => !bookings.has(pod.booking));
  let filled = 0;
  for (const pod of onFloor) found.set(pod, 1 - (filled += pod.share));
  for (const pod of pods.filter(pod => bookings.has(pod.booking))) {
    found.set(pod, bookings.get(pod.booking));
    bookings.set(pod.booking, found.get(pod) + pod.share);
  }
  for (const bar of bars.filter(bar => bar.kind === "blocked"))
    found.set(bar, 1 - bar.share - sum(onFloor.filter(pod => overlap(pod, bar)).map(pod => pod.share)));
  return found;
}

/** Where areas lie over each other, more is left bare than is free. These cover the excess, level by level. */
function fillers(levels, areas) {
  return levels.flatMap(([start, free], index) => {
    const level = {start, end: levels[index + 1]?.[0] ?? null}, found = [];
    const present = areas.filter(area => overlap(area, level)).sort((a, b) => a.top - b.top);
    let reached = 0, left = free;
    for (const {top, height} of [...present, {top: 1, height: 0}]) {
      const bare = Math.max(top - reached, 0), kept = Math.min(bare, left);
      if (bare - kept > 0.01) found.push({...level, top: reached + kept, height: bare - kept});
      left -= kept;
      reached = Math.max(reached, top + height);
    }
    return found;
  });
}

function barTitle(bar) {
  if (bar.kind === "pod") return bar.note ? `${bar.name} (${bar.note})` : bar.name;
  return `${bar.alarm ? "At risk:" : KIND_NAMES[bar.kind]} ${plainName(bar)}`;
}

function barText(lane, bar, calendar) {
  const hasSize = bar.share > 0 && lane.size > 0 && !["maintenance", "unavailable"].includes(bar.kind);
  const size = hasSize ? `${number(bar.share * lane.size)} of ${counted(lane.size, unitOf(lane, calendar))} ` : "";
  return [`${KIND_NAMES[bar.kind]} ${bar.name}`, `${size}on ${lane.node}`, `from ${moment(bar.start)}`,
    bar.end ? `until ${moment(bar.end)}` : "with no known end", inOwnZone(bar.note)].join("\n").trim();
}

/** What can be pointed at, reached by keyboard, and picked. */
function mark(key, text, attributes, ...children) {
  return h("button", {key, "data-key": key, "aria-label": text, "aria-pressed": String(asked("pick") === key),
    tabindex: -1, onclick: () => go({pick: asked("pick") === key ? "" : key}), ...attributes}, children);
}

function laneRow(lane, calendar, scale) {
  const matches = searchTest(), bars = lane.bars.filter(bar => scale.shows(bar)), top = tops(lane.bars);
  const classOf = bar => [bar.kind, bar.alarm && "alarm", bar.note === "interruptible" && "guest",
    !matches(lane.node, lane.group, ...wordsOf(bar)) && "unmatched"].filter(Boolean).join(" ");
  const areaOf = ({kind, share, start, end}, at = 0) => {
    const height = kind === "maintenance" ? 1 : Math.min(share, 1);
    return {start, end, top: Math.min(Math.max(at, 0), 1 - height), height};
  };
  const drawn = lane.bars.filter(bar => bar.kind !== "maintenance" || bar.share === 1);
  const areas = new Map(drawn.map(bar => [bar, areaOf(bar, top.get(bar))]));
  const styleOf = area => `${scale.across(area.start, area.end)}top:${percent(area.top)};height:${percent(area.height)}`;
  const barMark = (bar, kind, style, isNamed) => mark(barKey(lane, bar), barText(lane, bar, calendar),
    {class: `${kind} ${classOf(bar)}`, style}, isNamed && clipped(barTitle(bar)));

  const ribbons = stack(bars.filter(hasRibbon), () => 1);
  return h("div", {key: lane.node, class: "row node"},
    mark(lane.node, `Node ${lane.node}\n${lane.capacity} ${lane.resource}`, {class: "label"},
      lane.label, h("small", {}, counted(lane.size, unitOf(lane, calendar)))),
    h("div", {class: "track"},
      h("div", {class: "ribbons", style: `--rows:${Math.max(-1, ...ribbons.values()) + 1}`},
        [...ribbons].map(([bar, row]) => barMark(bar, "ribbon", `${scale.across(bar.start, bar.end)}--row:${row}`, true))),
      h("div", {class: "lane"},
        fillers(lane.levels, [...areas.values()]).filter(area => scale.shows(area))
          .map(area => h("i", {class: "shade blocked", style: styleOf(area)})),
        [...ribbons.keys()].filter(bar => bar.share > 0 && areas.has(bar))
          .map(bar => h("i", {class: `shade ${classOf(bar)}`, style: styleOf(areas.get(bar))})),
        bars.filter(bar => !hasRibbon(bar)).map(bar => barMark(bar, "bar", styleOf(areas.get(bar)), bar.share * LANE_HEIGHT >= TEXT_HEIGHT))),
      othersRibbon(lane, calendar, scale)));
}

/** The pods that use none of the drawn resource share one line. */
function othersRibbon(lane, calendar, scale) {
  const others = lane.others.filter(bar => scale.shows(bar));
  if (!others.length) return null;
  const start = others.reduce((first, bar) => Math.min(first, bar.start), Infinity);
  const text = `No ${unitOf(lane, calendar)}s: ${listed(others.map(barTitle), 3)}`;
  return h("div", {class: "ribbons", style: "--rows:1"},
    mark(`${lane.node}|others`, text, {class: "ribbon others", style: scale.across(start, others[0].end)}, clipped(text)));
}

/** What a search finds a bar by. */
const wordsOf = bar => [bar.name, bar.kind === "pod" ? bar.note : bar.kind, bar.alarm && bar.kind !== "pod" ? "at risk" : ""];
