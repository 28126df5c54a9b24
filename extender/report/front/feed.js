// Asking the server: for the reports in view, and each second whether it still hears the API server.

const PATIENCE = 4000, LONGEST_REPORT = 120000, OLD_AFTER = 30000;
const isLive = !given.reports;
const link = {problem: "", heard: null, note: "", lostAt: -1};

const pause = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds));

async function fetchJson(path, signal) {
  const response = await fetch(path, {signal, cache: "no-store"});
  if (!response.ok) throw Object.assign(new Error(await response.text()), {status: response.status});
  link.note = response.headers.get("Berth-Note") ?? "";
  return response.json();
}

/** One report. `want` keeps it up to date for as long as each rendering calls it. */
class Report {
  data = null;
  error = "";
  path = "";
  askedAt = 0;  // for `data`
  took = 0;
  dueAt = 0;
  request = null;

  constructor(name) {
    this.data = given.reports?.[name] ?? null;
  }

  want(path) {
    if (!isLive) return;
    if (path !== this.path) {
      this.request?.abort();
      Object.assign(this, {path, data: null, error: "", dueAt: 0, request: null});
    }
    if (!this.request && !link.problem && performance.now() >= this.dueAt) this.load();
  }

  async load() {
    const request = this.request = new AbortController(), began = performance.now();
    try {
      const data = await fetchJson(this.path, AbortSignal.any([request.signal, AbortSignal.timeout(LONGEST_REPORT)]));
      Object.assign(this, {data, error: "", askedAt: began, took: performance.now() - began});
    } catch (error) {
      if (request.signal.aborted) return;
      this.error = error.status ? error.message : "Berth's server did not answer.";
      if (error.status === 400) this.data = null;
    }
    // A report that is slow to make or to draw is asked for less often.
    this.request = null;
    render();
    this.dueAt = performance.now() + Math.min(Math.max(1500, 2 * (performance.now() - began)), OLD_AFTER / 3);
  }

  /** Its connection may hang for good. */
  giveUp() {
    this.request?.abort();
    Object.assign(this, {request: null, dueAt: 0});
  }

  /** Why what it shows cannot be trusted, although the server is in touch. */
  get doubt() {
    if (!isLive || !this.data) return "";
    if (this.askedAt < link.lostAt) return "Berth is in touch again, and is working out the present state.";
    if (this.error) return this.error;
    // Reports share the server's time, so any may have to wait for the slowest, and then wait again.
    const slowest = Math.max(...Object.values(reports).map(report => report.took));
    return performance.now() - this.askedAt > OLD_AFTER + 2 * slowest ? "Berth is still working out the present state." : "";
  }
}

const reports = Object.fromEntries(["calendar", "queue", "teams", "windows", "free"].map(name => [name, new Report(name)]));

async function watchFreshness() {
  for (;;) {
    try {
      Object.assign(link, await fetchJson("freshness", AbortSignal.timeout(PATIENCE)));
    } catch {
      link.problem = "This page gets no answer from Berth's server. If you came by a port-forward, it may have ended.";
    }
    if (link.problem) {
      link.lostAt = performance.now();
      for (const report of Object.values(reports)) report.giveUp();
    }
    if (!document.hidden) keepUp();
    await pause(1000);
  }
}
