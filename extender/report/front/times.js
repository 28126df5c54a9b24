// Times are Unix seconds, and are shown in the zone of the address, or else the browser's.

const HOUR = 3600, DAY = 86400;
const OWN_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const RFC_3339 = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/g;
const clocks = new Map();

const seconds = time => typeof time === "string" ? Date.parse(time) / 1000 : time;
const rfc3339 = time => new Date(Math.round(time) * 1000).toISOString().replace(".000", "");
const zone = () => clock().resolvedOptions().timeZone;

function clock() {
  const name = asked("tz") || OWN_ZONE;
  if (!clocks.has(name)) {
    const inZone = timeZone => new Intl.DateTimeFormat("en", {timeZone, timeZoneName: "longOffset"});
    try {
      clocks.set(name, inZone(name));
    } catch {
      clocks.set(name, inZone(OWN_ZONE));  // the header names the zone that is used
    }
  }
  return clocks.get(name);
}

/** Such as "+01:00". */
const offsetText = time => clock().format(time * 1000).match(/[+-]\d\d:\d\d/)?.[0] ?? "+00:00";

function offset(time) {
  const text = offsetText(time);
  return (text[0] === "-" ? -1 : 1) * (text.slice(1, 3) * HOUR + text.slice(4) * 60);
}

/** A Date whose UTC fields are what the zone's clocks show. */
const wall = time => new Date((time + offset(time)) * 1000);

/** Such as "Fri 15 Jan". */
const dayOf = date => date.toUTCString().slice(0, 11).replace(",", "").replace(" 0", " ");

/** To the second and with its offset, just as `berth reserve --start` takes it. */
function moment(time) {
  const exact = seconds(time), text = wall(exact).toISOString();
  return `${text.slice(0, 10)} ${text.slice(11, 19)} ${offset(exact) ? offsetText(exact) : "UTC"}`;
}

/** A message may quote what a user typed, which can look like a time and be none. */
const inOwnZone = text => text.replace(RFC_3339, time => Number.isNaN(seconds(time)) ? time : moment(time));

/** Such as "3h 10m". */
function length(duration) {
  const minutes = Math.floor(duration / 60), hours = Math.floor(minutes / 60), days = Math.floor(hours / 24);
  const parts = days ? [`${days}d`, `${hours % 24}h`] : [`${hours}h`, `${minutes % 60}m`];
  return parts.filter(part => part[0] !== "0").join(" ") || "under a minute";
}

function fromNow(time, now) {
  const ahead = seconds(time) - seconds(now);
  return ahead >= 0 ? `in ${length(ahead)}` : `${length(-ahead)} ago`;
}

const timeTag = time => h("time", {datetime: rfc3339(seconds(time))}, moment(time));

/** The moment, and under it its weekday and how far off it is. */
function dated(time, now) {
  return [timeTag(time), h("small", {}, `${dayOf(wall(seconds(time))).slice(0, 3)}, ${fromNow(time, now)}`)];
}
