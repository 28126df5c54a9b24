// When are N GPUs free for D hours? The server answers as `berth free` does.

const FINDER_FIELDS = ["gpus", "hours", "namespace", "nodes", "tolerate", "name"];

/** The resource that is drawn, if it is an accelerator. */
const findable = calendar => calendar && ["GPU", "device"].includes(calendar.unit) ? calendar.resource : "";

/** The question in the address, as a path. Empty if there is none. */
function finderPath() {
  const resource = findable(reports.calendar.data);
  if (!asked("gpus") || !resource) return "";
  return `free?${new URLSearchParams([...FINDER_FIELDS.map(name => [name, asked(name)]), ["resource", resource]])}`;
}

function finder(calendar) {
  if (!findable(calendar)) return null;
  if (!isLive) return h("section", {key: "finder", id: "finder"}, "To find when GPUs are free:", copyable("berth free --gpus 8 --for 12h"));
  const field = (name, otherwise, attributes) => h("input", {name, value: asked(name) || otherwise, autocapitalize: "off", ...attributes});
  const find = event => {
    event.preventDefault();
    go({...Object.fromEntries(new FormData(event.target)), start: ""});
  };
  return h("section", {key: "finder", id: "finder"},
    h("form", {onsubmit: find},
      h("b", {}, "When are"),
      h("label", {}, field("gpus", "8", {type: "number", min: 1, required: true}), ` ${calendar.unit}s`),
      h("label", {}, "free for ", field("hours", "12", {type: "number", min: 0.1, step: "any", required: true}), " hours"),
      h("label", {}, "in namespace ", field("namespace", given.namespace ?? "", {placeholder: "yours"})),
      h("button", {class: "primary"}, "Find"),
      h("details", {}, h("summary", {}, "More"), h("div", {},
        h("label", {}, "Nodes ", field("nodes", given.selector, {placeholder: "pool=a100"})),
        h("label", {}, "Tolerate ", field("tolerate", "", {placeholder: "a taint's key"})),
        h("label", {}, "Name ", field("name", "", {placeholder: "my-booking"}))))),
    h("div", {id: "starts", "aria-live": "polite"}, finderPath() && starts(reports.free)));
}

/** The start that is chosen, and drawn in the calendar. */
function chosenStart() {
  const options = (finderPath() && reports.free.data?.options) || [];
  return options.find(option => option.start === asked("start")) ?? options[0];
}

/** A message names the flag of `berth free` that is wrong, and the form has no flags. */
const withoutFlag = text => text.replace(/^--gpus: t/, "T").replace(/^--selector:/, "Nodes:");

function starts({data, error}) {
  if (!data) return error ? h("p", {class: "trouble"}, withoutFlag(error)) : remark("Looking…");
  if (!data.options.length) return h("p", {class: "trouble"}, `No start can be offered. ${inOwnZone(data.reason)}`);
  const chosen = chosenStart(), now = reports.calendar.data.now;
  return [
    h("div", {class: "options"}, data.options.map((option, index) =>
      h("button", {key: index, "aria-pressed": String(option === chosen), onclick: () => go({start: option.start})}, dated(option.start, now)))),
    copyable(chosen.command),
    h("small", {}, `Run it by ${moment(data.goodUntil)}, and before others book. It may count on evicting interruptible and overdue pods. ` +
      "Your pods need the label after --owners.",
      !asked("namespace") && " Name your namespace to have its team's limits counted."),
  ];
}
