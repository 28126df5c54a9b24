// The first view: the finder, nodes against time, what waits, and the bookings.

const MOST_UNGROUPED = 40, GROUP_SIZE = 100;
const LEGEND = [["free", "Free"], ["pod", "Pod"], ["pod guest", "Interruptible"], ["pod alarm", "Overdue"], ["booking", "Booking"],
  ["booking alarm", "At risk"], ["hold", "Hold"], ["gang", "Gang plan"], ["maintenance", "Maintenance"], ["blocked", "Down or blocked"]];

function foundLanes(calendar) {
  if (!isSearching()) return calendar.nodes;
  const matches = searchTest();
  return calendar.nodes.filter(lane => matches(lane.node, lane.group) ||
    [...lane.bars, ...lane.others].some(bar => matches(lane.node, lane.group, ...wordsOf(bar))));
}

function groupsOf(lanes) {
  const groups = [];
  for (const [label, members] of [...Map.groupBy(lanes, lane => lane.group)].sort(([a], [b]) => a.localeCompare(b)))
    for (let first = 0; first < members.length; first += GROUP_SIZE) {
      const part = members.slice(first, first + GROUP_SIZE);
      groups.push({key: `${label}/${first}`, name: `${label || "Nodes"} ${first + 1}–${first + part.length}`, lanes: part});
    }
  return groups;
}

function rowsOf(lanes, calendar, scale) {
  const rows = some => some.map(lane => laneRow(lane, calendar, scale)), open = opened();
  if (lanes.length <= MOST_UNGROUPED) return rows(lanes);
  return groupsOf(lanes).map(group =>
    [groupRow(group, open.has(group.key), calendar, scale), open.has(group.key) && rows(group.lanes)]);
}

function offerRow(scale) {
  const option = chosenStart();
  if (!option) return null;
  const offer = {start: seconds(option.start), end: option.end && seconds(option.end)};
  const jump = h("button", {class: "more", onclick: () => go({from: rfc3339(offer.start - scale.span / 4)})}, "Out of view: go there");
  return h("div", {key: "offer", class: "row"}, h("div", {class: "label faint"}, "Your booking would be"),
    h("div", {class: "track"}, !scale.shows(offer) ? jump : h("div", {class: "ribbons", style: "--rows:1"},
      h("span", {class: "ribbon offer", style: scale.across(offer.start, offer.end)}, clipped(counted(Number(asked("gpus")), reports.calendar.data.unit))))));
}

function resourceChoice(calendar) {
  if (!isLive) return h("span", {class: "faint"}, calendar.resource);
  return h("select", {id: "resource", "aria-label": "Resource", onchange: event => go({resource: event.target.value})},
    calendar.resources.map(name => h("option", {key: name, selected: name === calendar.resource}, name)));
}

function nodeSection(calendar) {
  const scale = new Scale(calendar.now), lanes = foundLanes(calendar);
  return h("section", {key: "nodes"},
    h("div", {class: "tools"}, h("h2", {}, "Nodes", given.selector && ` with ${given.selector}`), resourceChoice(calendar), scaleButtons(scale)),
    h("div", {class: "legend"}, LEGEND.map(([kind, name]) => h("span", {}, h("i", {class: `shade ${kind}`}), name))),
    !lanes.length ? nothing("nodes") : h("div", {class: "chart", style: `--past:${percent(scale.x(scale.now))}`, onwheel: event => zoomByWheel(scale, event)},
      axis(scale),
      h("div", {id: "lanes", key: "lanes", role: "group", "aria-label": "Nodes against time. The arrow keys move, and Enter opens.", onkeydown: moveByKey},
        offerRow(scale), totalRow(lanes, calendar, scale), rowsOf(lanes, calendar, scale), grid(scale))));
}

/** She who searches is more likely after what waits, which is on no node. */
function calendarView(calendar) {
  const queue = reports.queue.data;
  const waiting = queue ? waitingSection(queue, 10) : h("section", {key: "waiting"}, pending(reports.queue));
  const isFound = isSearching() && queue && foundWorkloads(queue).some(isWaiting);
  return [finder(calendar), isFound && waiting, nodeSection(calendar), details(calendar), !isFound && waiting, bookingSection(calendar)];
}
