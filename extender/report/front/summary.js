// Many nodes in one row: how much of them is in use, reserved, closed and free.

const COLUMNS = 160;

/** For each column: the amounts that are free, used and reserved. Of a node, a column counts its least free moment. */
function totals(lanes, scale) {
  const found = Array.from({length: COLUMNS}, () => ({free: 0, used: 0, reserved: 0}));
  const step = scale.span / COLUMNS;
  for (const {levels, size} of lanes) {
    let first = 0;
    for (let column = 0; column < COLUMNS; column++) {
      const start = scale.from + column * step;
      while (levels[first + 1]?.[0] <= start) first++;
      let least = levels[first];
      for (let next = first + 1; levels[next]?.[0] < start + step; next++) if (levels[next][1] < least[1]) least = levels[next];
      found[column].free += least[1] * size;
      found[column].used += least[2] * size;
      found[column].reserved += least[3] * size;
    }
  }
  return found;
}

function summaryTrack(lanes, calendar, scale) {
  const counting = lanes.filter(lane => lane.resource === calendar.resource);
  const columns = totals(counting, scale), size = sum(counting.map(lane => lane.size));
  const present = Math.floor(scale.x(scale.now) * COLUMNS);
  const area = (kind, base, heightOf) => h("path", {class: kind, d: `M${present} ${base}` +
    columns.slice(present).map(each => `V${Math.abs(base - heightOf(each) / (size || 1)).toFixed(4)}h1`).join("") + `V${base}Z`});
  const tell = event => {
    const box = event.currentTarget.getBoundingClientRect();
    const column = Math.min(Math.max(Math.floor((event.clientX - box.left) / box.width * COLUMNS), present), COLUMNS - 1);
    const {free, used, reserved} = columns[column], time = Math.max(scale.from + column * scale.span / COLUMNS, scale.now);
    showTip(`${moment(Math.ceil(time))}\n${number(free)} of ${counted(size, calendar.unit)} free\n` +
      `${number(used)} in use, ${number(reserved)} reserved, ${number(Math.max(size - free - used - reserved, 0))} closed or blocked`, event);
  };
  return h("div", {class: "track"},
    h("svg", {class: "summary", viewBox: `0 0 ${COLUMNS} 1`, preserveAspectRatio: "none", "aria-hidden": "true", onpointermove: tell},
      area("reserved", 1, each => each.used + each.reserved), area("used", 1, each => each.used), area("free", 0, each => each.free)));
}

function freeNow(lanes, calendar) {
  const counting = lanes.filter(lane => lane.resource === calendar.resource);
  const free = sum(counting.map(lane => lane.levels[0][1] * lane.size));
  return `${number(Math.round(free))} of ${counted(Math.round(sum(counting.map(lane => lane.size))), calendar.unit)} free now`;
}

/** One node of a hundred is too little to see, so what is wrong is also told. */
function troubles(lanes, scale) {
  const count = test => lanes.filter(lane => lane.bars.some(bar => test(bar) && scale.shows(bar))).length;
  return [
    [count(bar => bar.kind === "unavailable"), "down"],
    [count(bar => bar.alarm && bar.kind === "booking"), "with a booking at risk"],
    [count(bar => bar.alarm && bar.kind === "pod"), "with overdue pods"],
    [count(bar => bar.kind === "maintenance"), "with maintenance"],
  ].filter(([nodes]) => nodes).map(([nodes, text]) => `${number(nodes)} ${text}`).join(", ");
}

function totalRow(lanes, calendar, scale) {
  return h("div", {key: "total", class: "row total"},
    h("div", {class: "label"}, h("b", {}, counted(lanes.length, "node")), h("small", {}, freeNow(lanes, calendar))),
    summaryTrack(lanes, calendar, scale));
}

function groupRow(group, isOpen, calendar, scale) {
  const trouble = troubles(group.lanes, scale);
  return h("div", {key: `group ${group.key}`, class: "row group"},
    h("button", {class: "label toggle", "data-key": `group ${group.key}`, tabindex: -1, "aria-expanded": String(isOpen),
      onclick: () => toggle(group.key)},
    h("b", {}, group.name), h("small", {}, freeNow(group.lanes, calendar)), h("small", {class: "trouble"}, trouble)),
    summaryTrack(group.lanes, calendar, scale));
}
