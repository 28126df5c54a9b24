// The stretch of time in view, its axis, and the buttons that move it.

const STEPS = [10, 60, 300, 900, 1800, HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY, 28 * DAY, 91 * DAY];
const SHORTEST = 60, LONGEST = 366 * DAY, PAST = 1 / 24, TICK_WIDTH = 84, NARROW = 720;

class Scale {
  /** Until the address names a start, it follows the present. */
  constructor(now) {
    const start = seconds(asked("from"));
    this.now = now;
    this.span = Math.min(Math.max(Number(asked("span")) || given.span, SHORTEST), LONGEST);
    this.isFixed = start > 0 && start < now + 100 * LONGEST;
    this.from = this.isFixed ? start : now - this.span * PAST;
    this.to = this.from + this.span;
  }

  /** From 0 to 1. A time that is null is never. */
  x(time) {
    return Math.min(Math.max(((time ?? Infinity) - this.from) / this.span, 0), 1);
  }

  shows(bar) {
    return this.x(bar.end) > this.x(bar.start);
  }

  across(start, end) {
    return `left:${percent(this.x(start))};width:${percent(this.x(end) - this.x(start))};`;
  }

  pan(part) {
    go({from: rfc3339(this.from + part * this.span)});
  }

  /** What is at `anchor` stays where it is: by default the middle, or the present while that is followed. */
  zoom(factor, anchor) {
    const span = Math.round(Math.min(Math.max(this.span * factor, SHORTEST), LONGEST));
    const at = anchor ?? 0.5, isFollowing = !this.isFixed && anchor === undefined;
    go({span, from: !isFollowing && rfc3339(this.from + at * (this.span - span))});
  }

  /** Round times on the zone's clocks. Days are counted on the wall, since a clock change makes one longer. */
  ticks() {
    const width = innerWidth - (innerWidth > NARROW ? 260 : 30);
    const step = STEPS.find(each => this.span / each <= width / TICK_WIDTH) ?? STEPS.at(-1);
    const shift = offset(this.from), monday = step >= 7 * DAY ? 4 * DAY : 0, times = new Set();
    for (let shown = Math.floor((this.from + shift - monday) / step) * step + monday; shown - shift < this.to + HOUR; shown += step)
      times.add(shown - (step > HOUR ? offset(shown - offset(shown - shift)) : shift));
    return {step, times: [...times].filter(time => this.from <= time && time < this.to)};
  }
}

function axis(scale) {
  const {step, times} = scale.ticks();
  const labels = times.filter(time => scale.x(time) < 1 - 64 / innerWidth).map((time, index) => {
    const date = wall(time), before = times[index - 1];
    const isNewDay = !index || dayOf(date) !== dayOf(wall(before));
    const hour = date.toISOString().slice(11, step < 60 ? 19 : 16);
    const newOffset = index > 0 && offset(time) !== offset(before) && ` ${offsetText(time).replace(":00", "")}`;
    return h("span", {key: time, class: "tick", style: `left:${percent(scale.x(time))}`},
      h("b", {}, isNewDay && dayOf(date)), step < DAY && [hour, newOffset]);
  });
  return h("div", {id: "axis", key: "axis", class: "row"},
    h("div", {class: "label faint"}, zone()), h("div", {class: "track"}, labels));
}

/** Lines at the ticks and at the present. It lies over all the rows. */
function grid(scale) {
  const line = (time, kind) => h("i", {class: kind, style: `left:${percent(scale.x(time))}`});
  return h("div", {key: "grid", class: "grid", "aria-hidden": "true"},
    scale.ticks().times.map(time => line(time, "rule")),
    scale.from <= scale.now && scale.now <= scale.to && line(scale.now, "now"));
}

function scaleButtons(scale) {
  const button = (id, label, text, onclick) => h("button", {id, "aria-label": label, title: label, onclick}, text);
  const spans = [["Day", DAY], ["Week", 7 * DAY], ["Month", 30 * DAY]];
  return [
    h("span", {class: "joined"},
      button("earlier", "Earlier", "←", () => scale.pan(-0.25)),
      button("reset", "Back to the present", "Now", () => go({from: ""})),
      button("later", "Later", "→", () => scale.pan(0.25))),
    h("span", {class: "joined"},
      button("out", "Zoom out", "−", () => scale.zoom(2)),
      spans.map(([name, span]) =>
        h("button", {"aria-pressed": String(scale.span === span), onclick: () => scale.zoom(span / scale.span)}, name)),
      button("in", "Zoom in", "+", () => scale.zoom(0.5))),
  ];
}

function zoomByWheel(scale, event) {
  if (!event.ctrlKey) return;
  event.preventDefault();
  const track = document.querySelector("#axis .track").getBoundingClientRect();
  scale.zoom(event.deltaY > 0 ? 1.25 : 0.8, Math.max(event.clientX - track.left, 0) / track.width);
}
