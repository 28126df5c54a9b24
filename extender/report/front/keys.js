// The keyboard and the tooltip. The calendar is one stop for Tab, and the arrow keys move within it.

let lastMark = "";

const marksIn = element => [...element.querySelectorAll("[data-key]")];

function keepOneTabStop() {
  const lanes = document.getElementById("lanes"), marks = lanes ? marksIn(lanes) : [];
  const stop = marks.find(each => each.dataset.key === lastMark) ?? marks.find(each => !each.matches(".label")) ?? marks[0];
  for (const each of marks) if ((each.tabIndex === 0) !== (each === stop)) each.tabIndex = each === stop ? 0 : -1;
}

function moveByKey(event) {
  const marks = marksIn(event.currentTarget), here = marks.indexOf(event.target), row = event.target.closest(".row");
  const labelOf = other => other?.querySelector("[data-key]");
  const target = {
    ArrowRight: marks[here + 1],
    ArrowLeft: marks[here - 1],
    ArrowDown: labelOf(row?.nextElementSibling),
    ArrowUp: labelOf(row?.previousElementSibling),
    Home: marks[0],
    End: marks.at(-1),
  }[event.key];
  if (!target || event.altKey) return;
  event.preventDefault();
  target.focus();
}

function showTip(text, {clientX, clientY}) {
  const tip = document.getElementById("tip");
  tip.textContent = text;
  tip.hidden = false;
  tip.style.left = `${Math.max(Math.min(clientX + 12, innerWidth - tip.offsetWidth - 8), 0)}px`;
  tip.style.top = `${clientY + 14 + tip.offsetHeight > innerHeight ? clientY - tip.offsetHeight - 40 : clientY + 14}px`;
}

function hideTip() {
  document.getElementById("tip").hidden = true;
}

document.addEventListener("pointermove", event => {
  const text = event.target.closest("[data-key]")?.ariaLabel;
  if (text && event.pointerType === "mouse") showTip(text, event);
  else if (!event.target.closest(".summary")) hideTip();
});
document.addEventListener("focusin", ({target}) => {
  if (!target.dataset.key) return;
  lastMark = target.dataset.key;
  keepOneTabStop();
  const box = target.getBoundingClientRect();
  if (target.ariaLabel && target.matches(":focus-visible")) showTip(target.ariaLabel, {clientX: box.left, clientY: box.bottom - 8});
});
document.addEventListener("focusout", hideTip);
document.addEventListener("keydown", event => {
  if (event.key === "Escape") {
    hideTip();
    if (asked("pick")) closeDetails();
  } else if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    document.getElementById("search").focus();
  }
});
