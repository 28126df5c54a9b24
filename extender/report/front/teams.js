// Each team's use against its limits: now, day by day, and as far as it is promised.

const DAYS_AHEAD = 7;

function teamsView(report) {
  if (!report.teams.length)
    return remark("No Team exists, so nothing is limited or recorded. A Team named default, with an empty spec, makes each namespace a team.");
  const matches = searchTest(), teams = report.teams.filter(team => matches(team.name, ...team.namespaces));
  const [shown, more] = firstOf("teams", teams, 24);
  const key = [["used", "Used, on the day's average"], ["reserved", "Booked but idle"], ["promised", "Promised, as the limit counts it"], ["limit", "Limit"]];
  return [
    h("h2", {}, `Teams: ${number(teams.length)}`),
    h("div", {class: "legend"}, key.map(([kind, name]) => h("span", {}, h("i", {class: `swatch ${kind}`}), name))),
    teams.length ? h("div", {id: "teams", key: "teams"}, shown.map(team => teamCard(team, report))) : nothing("teams"),
    more,
    remark("Interruptible pods count as used, but not against a limit. Days are in UTC. These hours are those of:"),
    copyable(`berth usage --since ${rfc3339(report.since).slice(0, 10)}`),
  ];
}

function teamCard(team, report) {
  const isUsed = use => use.inUse || use.booked || use.limits.length || use.days.length;
  const uses = team.resources.filter((use, index) => !index || isUsed(use));
  return h("article", {key: team.name, class: "card"},
    h("h3", {}, team.name, " ", team.waiting > 0 &&
      h("a", {class: "badge wait", href: addressWith({view: "queue", q: team.name})}, `${counted(team.waiting, "pod")} waiting`)),
    h("small", {}, `Weight ${team.weight}, ${number(100 * team.share)}% of the cluster now. Namespaces: ${listed(team.namespaces)}`),
    uses.map(use => h("div", {key: use.resource, class: "use"},
      h("div", {}, h("b", {}, counted(use.inUse, use.unit)), " in use", use.booked > 0 && `, up to ${number(use.booked)} booked`,
        h("span", {class: "faint"}, ` (${use.resource})`)),
      use.limits.length ? use.limits.map(limitMeter) : h("small", {}, "No limit"),
      useChart(use, report))));
}

function limitMeter(limit) {
  const now = limit.counted[0][1], tone = now > limit.most ? "over" : now === limit.most ? "full" : "";
  const text = `${number(now)} of its limit of ${number(limit.most)}${limit.pool && ` on ${limit.pool}`}${tone === "over" ? ": over the limit" : ""}`;
  return h("div", {class: `meter ${tone}`},
    h("div", {}, h("i", {style: `width:${percent(Math.min(now / (limit.most || 1), 1))}`})), h("small", {}, text));
}

/** The past is of all nodes, so only a limit on all nodes is drawn with it. */
function useChart(use, {since, now}) {
  const limit = use.limits.filter(each => !each.pool).sort((a, b) => a.most - b.most)[0];
  const end = now + DAYS_AHEAD * DAY, x = time => (Math.min(time, end) - since) / DAY;
  const days = use.days.map(day => {
    const until = Math.min(day.day + DAY, now), hours = Math.max(until - day.day, 1) / HOUR;
    return {...day, until, used: day.usedHours / hours, idle: day.idleHours / hours};
  });
  const promised = (limit?.counted ?? []).filter(([time]) => time < end);
  const top = Math.max(limit?.most ?? 0, ...days.map(day => day.used + day.idle), ...promised.map(([, amount]) => amount), 1);
  const column = (day, kind, height) => h("rect", {class: kind, x: x(day.day), width: 0.85 * (x(day.until) - x(day.day)), y: top - height, height},
    h("title", {}, `${rfc3339(day.day).slice(0, 10)}: ${number(day.usedHours)} ${use.unit}-hours used, ${number(day.idleHours)} booked but idle`));
  const total = field => number(sum(use.days.map(day => day[field])));
  const date = time => dayOf(new Date(time * 1000)).slice(4);
  return h("figure", {},
    h("small", {}, counted(Math.round(10 * top) / 10, use.unit)),
    h("svg", {viewBox: `0 0 ${x(end)} ${top}`, preserveAspectRatio: "none", role: "img", "aria-label": `${use.resource} by day`},
      days.map(day => [column(day, "reserved", day.used + day.idle), column(day, "used", day.used)]),
      limit && h("path", {class: "promised", d: `M${x(now)} ${top}${promised.map(([time, amount]) => `H${x(time)}V${top - amount}`).join("")}H${x(end)}V${top}Z`}),
      limit && h("path", {class: "limit", d: `M0 ${top - limit.most}H${x(end)}`}),
      h("path", {class: "today", d: `M${x(now)} 0V${top}`})),
    h("div", {class: "dates"}, h("small", {}, date(since)), h("small", {style: `right:${percent(1 - x(now) / x(end))}`}, "now"), h("small", {}, date(end))),
    h("figcaption", {}, `${total("usedHours")} ${use.unit}-hours used, ${total("bookedHours")} booked, ${total("idleHours")} of those idle`));
}
