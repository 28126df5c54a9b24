// The rows of `berth queue`.

const STATES = {Running: "good", PartlyRunning: "wait", Waiting: "wait", Gated: "wait", Overdue: "bad", Blocked: "bad"};

const isWaiting = row => row.running < row.pods;

/** A workload is also found by the name of one of its pods, which begins with its own. */
function foundWorkloads(queue) {
  const matches = searchTest(), words = asked("q").toLowerCase().split(/[\s/]+/);
  return queue.workloads.filter(row => matches(`${row.namespace}/${row.name}`, `${row.kind}/${row.name}`, row.team ?? "",
    row.state, row.overdue ? "overdue" : "", ...words.filter(word => word.startsWith(`${row.name}-`))));
}

function workloadCells(row) {
  const pods = row.running && isWaiting(row) ? `${row.running} of ${counted(row.pods, "pod")}` : counted(row.pods, "pod");
  return [
    [h("b", {}, `${row.namespace}/${row.name}`), h("small", {}, row.kind, row.team && `, team ${row.team}`)],
    [badge(row.state.replace("PartlyRunning", "Partly running"), STATES[row.state]),
      row.overdue && row.state !== "Overdue" && badge("Overdue", "bad")],
    [row.gpus > 0 && h("div", {}, counted(row.gpus, "GPU")), h(row.gpus ? "small" : "div", {}, pods)],
  ];
}

function expectedStart(row, now) {
  if (row.expectedStart) return dated(row.expectedStart, now);
  return row.startsAfter ? ["after ", dated(row.startsAfter, now)] : "not known";
}

function waitingSection(queue, step) {
  const rows = foundWorkloads(queue).filter(isWaiting), [shown, more] = firstOf(`waiting ${step}`, rows, step);
  const why = row => h("details", {}, h("summary", {}, inOwnZone(row.reason)),
    h("small", {}, `Submitted ${moment(row.created)}. Its owner can ask for more:`),
    copyable(`berth explain ${shellWord(`${row.kind.toLowerCase()}/${row.name}`)} -n ${row.namespace}`));
  return h("section", {key: "waiting"},
    h("h2", {id: "waiting"}, `Waiting${given.namespace ? ` in ${given.namespace}` : ""}: ${number(rows.length)}`),
    reports.queue.took > PATIENCE && h("small", {}, "Worked out at ", timeTag(queue.now)),
    !rows.length ? nothing("waiting workloads") : table("queue", ["Workload", "State", "Size", "Place", "Expected start", "Why it waits"],
      shown.map(row => ({
        key: [row.namespace, row.kind, row.name].join("/"),
        cells: [...workloadCells(row), row.position, expectedStart(row, queue.now), why(row)],
      }))),
    more);
}

function runningSection(queue) {
  const rows = foundWorkloads(queue).filter(row => !isWaiting(row)), [shown, more] = firstOf("running", rows);
  return h("section", {key: "running"},
    h("h2", {}, `Running${given.namespace ? ` in ${given.namespace}` : ""}: ${number(rows.length)}`),
    !rows.length ? nothing("running workloads") : table("running", ["Workload", "State", "Size", "Time is up", "Remark"],
      shown.map(row => ({
        key: [row.namespace, row.kind, row.name].join("/"),
        cells: [...workloadCells(row), row.end ? dated(row.end, queue.now) : "no known end", inOwnZone(row.reason)],
      }))),
    more);
}

function queueView(queue) {
  return [
    waitingSection(queue, 50),
    remark("Expected starts hold if every pod uses its stated time and nothing new arrives. Short work may start ahead of its place."),
    runningSection(queue),
  ];
}
