// The frame: the views, the header, and the warning that the page is out of date.

const VIEWS = {
  calendar: {title: "Calendar", report: "calendar", draw: calendarView},
  queue: {title: "Queue", report: "queue", draw: queueView},
  teams: {title: "Teams", report: "teams", draw: teamsView},
  maintenance: {title: "Maintenance", report: "windows", draw: windowsView},
};

const viewName = () => Object.hasOwn(VIEWS, asked("view")) ? asked("view") : "calendar";
const pending = report => report.error ? h("p", {class: "trouble"}, report.error) : remark("Loading…");

/** The reports in view, each with its path. */
function reportsInView() {
  const name = VIEWS[viewName()].report;
  if (name !== "calendar") return [[reports[name], name]];
  const paths = {calendar: `calendar?${new URLSearchParams({resource: asked("resource")})}`, free: finderPath(), queue: "queue"};
  return Object.entries(paths).filter(([, path]) => path).map(([each, path]) => [reports[each], path]);
}

function warning() {
  const inView = reportsInView().map(([report]) => report);
  const problem = link.problem || inView.map(report => report.doubt).find(Boolean);
  if (!problem) return null;
  const times = inView.filter(report => report.data?.now).map(report => seconds(report.data.now));
  if (!times.length) return problem;
  const trusted = Math.min(...times, link.problem && link.heard ? link.heard : Infinity);
  return [h("b", {}, "Out of date. "), `${problem} What you see is from ${moment(trusted)}.`];
}

function header(isInDoubt) {
  const now = reports[VIEWS[viewName()].report].data?.now;
  const zones = [...new Set([OWN_ZONE, "UTC", zone()])];
  const isDark = () => asked("theme") ? asked("theme") === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  return [
    h("h1", {}, "Berth"),
    h("nav", {}, Object.entries(VIEWS).map(([name, view]) =>
      h("a", {href: addressWith({view: name, pick: ""}), "aria-current": name === viewName() && "page"}, view.title))),
    h("input", {id: "search", type: "search", value: asked("q"), placeholder: "Search work, teams, nodes", "aria-label": "Search",
      autocapitalize: "off", oninput: event => go({q: event.target.value})}),
    h("div", {class: "status"},
      h("span", {id: "summary"}, now && [
        isLive ? badge(isInDoubt ? "Not live" : "Live", isInDoubt ? "bad" : "good") : badge("Snapshot", "wait"), " ", timeTag(now)]),
      zones.length > 1 && h("select", {id: "zone", "aria-label": "Time zone", onchange: event => go({tz: event.target.value})},
        zones.map(name => h("option", {key: name, selected: name === zone()}, name))),
      h("button", {id: "theme", "aria-label": "Light or dark", title: "Light or dark", onclick: () => go({theme: isDark() ? "light" : "dark"})}, "◐")),
    link.note && h("p", {id: "note"}, link.note),
  ];
}

function renderFrame() {
  const text = warning();
  document.title = `${text ? "Out of date: " : ""}${VIEWS[viewName()].title} · Berth`;
  document.documentElement.style.colorScheme = {dark: "dark", light: "light"}[asked("theme")] ?? "";
  document.body.classList.toggle("stale", Boolean(text));
  patch(document.getElementById("warning"), text);
  patch(document.querySelector("header"), header(Boolean(text)));
  document.body.style.setProperty("--warning", `${document.getElementById("warning").offsetHeight}px`);
}

function render() {
  const view = VIEWS[viewName()], report = reports[view.report];
  renderFrame();
  patch(document.querySelector("main"), h("div", {key: viewName()}, report.data ? view.draw(report.data) : pending(report)));
  keepOneTabStop();
}

function keepUp() {
  for (const [report, path] of reportsInView()) report.want(path);
  renderFrame();
}

/** The address has changed. */
function follow() {
  keepUp();
  render();
}

addEventListener("hashchange", follow);
addEventListener("resize", render);
document.addEventListener("visibilitychange", keepUp);
follow();
if (isLive) watchFreshness();
