// Numbers and states, in words.

const NUMBERS = new Intl.NumberFormat("en", {maximumFractionDigits: 1});
const number = value => NUMBERS.format(value);
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 || noun === "GiB" ? "" : "s"}`;
const percent = share => `${(100 * share).toFixed(3)}%`;
const sum = values => values.reduce((total, value) => total + value, 0);
const listed = (names, most = 5) =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${number(names.length - most)} more` : "");

/** A booking's size comes as kubectl shows it, such as "16 gpu". */
const sizeInWords = size => size.replace(/(\d+) gpu\b/g, (_, count) => counted(Number(count), "GPU"));

/** As one word of a shell's command. Kubernetes lets the kind and name of a pod's owner be any text. */
const shellWord = text => /^[\w./-]+$/.test(text) ? text : `'${text.replace(/\p{C}/gu, "?").replaceAll("'", "'\\''")}'`;

/** The tone is good, wait, bad or plain. */
const badge = (text, tone = "plain") => h("span", {class: `badge ${tone}`}, text);
const remark = text => h("p", {key: "remark", class: "faint"}, text);
const nothing = things => remark(isSearching() ? `No ${things} match the search.` : `There are no ${things}.`);

/** A name that is cut in the middle where it does not fit, since names mostly differ at their ends. */
function clipped(name) {
  const cut = name.length > 24 ? name.length - 8 : name.length;
  return h("span", {class: "clipped"}, h("span", {}, name.slice(0, cut)), h("span", {}, name.slice(cut)));
}
