// The panel about the picked bar or node. It is what a touch screen has in place of tooltips.

function closeDetails() {
  const wasInside = document.activeElement.closest("#details");
  go({pick: ""});
  if (wasInside) document.querySelector("#lanes [tabindex='0']")?.focus();
}

function details(calendar) {
  const key = asked("pick");
  if (!key) return null;
  const [node, kind] = key.split("|");
  const lane = calendar.nodes.find(each => each.node === node);
  const bar = lane?.bars.find(each => barKey(lane, each) === key);
  let content = remark("What was picked is no longer there.");
  if (bar) content = barDetails(lane, bar, calendar);
  else if (lane && (!kind || kind === "others")) content = nodeDetails(lane, calendar);
  return h("aside", {id: "details", key: "details", "aria-label": "Details"},
    h("button", {class: "close", "aria-label": "Close", onclick: closeDetails}, "×"), content);
}

function barDetails(lane, bar, calendar) {
  const [title, ...lines] = barText(lane, bar, calendar).split("\n");
  const [namespace, name] = bar.name.split("/");
  const booking = bar.kind === "booking" && calendar.bookings.find(each => each.name === bar.name);
  const isWindow = bar.kind === "maintenance" && !["cordoned", "draining", "signalled"].includes(bar.name);
  return [
    h("h2", {}, title, " ", bar.alarm && badge(bar.kind === "pod" ? "Overdue" : "At risk", "bad")),
    lines.map(line => h("div", {}, line)),
    bar.booking && h("p", {}, `It runs in the booking ${bar.booking}.`),
    booking && h("p", {}, `In all it has ${sizeInWords(booking.size)}, on ${listed(booking.nodes)}.`),
    bar.kind === "pod" && bar.alarm && h("p", {}, "It is past its time, and may be evicted when its room is needed."),
    bar.kind === "pod" && bar.name.split("/").length === 2 && copyable(`berth explain ${name} -n ${namespace}`),
    isWindow && h("p", {}, h("a", {href: addressWith({view: "maintenance", q: bar.name, pick: ""})}, "Its nodes, and what it hits")),
  ];
}

function nodeDetails(lane, calendar) {
  const item = bar => h("li", {key: barKey(lane, bar)}, barTitle(bar), h("small", {},
    bar.share > 0 && bar.kind === "pod" && `${counted(bar.share * lane.size, unitOf(lane, calendar))}, `,
    bar.start > calendar.now && `from ${moment(bar.start)} `, bar.end ? `until ${moment(bar.end)}` : "with no known end"));
  const bars = [...lane.bars, ...lane.others];
  return [
    h("h2", {}, `Node ${lane.node}`),
    h("div", {}, `${number(lane.levels[0][1] * lane.size)} of ${counted(lane.size, unitOf(lane, calendar))} free now`),
    bars.length ? h("ul", {}, bars.map(item)) : remark("Nothing runs or is booked on it."),
  ];
}
