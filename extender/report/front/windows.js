// Each maintenance window's nodes, their turns, and the pods and bookings that it will hit.

const TURNS = {Draining: "wait", Drained: "wait", Finished: "good"};

function windowsView(report) {
  const matches = searchTest();
  const cards = report.windows.map(window => ({
    window,
    nodes: window.nodes.filter(node => matches(window.name, node.node, node.state, ...node.pods.map(pod => pod.name))),
    bookings: window.bookings.filter(booking => matches(window.name, booking.name, ...booking.nodes)),
  })).filter(({window, nodes, bookings}) => nodes.length || bookings.length || matches(window.name));
  const [shown, more] = firstOf("windows", cards, 10);
  return [
    h("h2", {}, `Maintenance windows: ${number(cards.length)}`),
    cards.length ? shown.map(card => windowCard(card, report.now)) : nothing("windows"),
    more,
  ];
}

function windowCard({window, nodes, bookings}, now) {
  const pods = sum(window.nodes.map(node => node.pods.length));
  const [shown, more] = firstOf(`nodes of ${window.name}`, nodes, 20);
  const places = new Map(window.nodes.map((node, index) => [node, index + 1]));
  const turn = node => [
    window.rolling && `${places.get(node)}. `, badge(node.state, TURNS[node.state]),
    node.since && h("small", {}, "since ", timeTag(node.since)), h("small", {}, inOwnZone(node.message)),
  ];
  return h("article", {key: window.name, class: "card window"},
    h("h3", {}, window.name, " ", window.phase && badge(window.phase.replace("InProgress", "In progress"), window.phase === "Scheduled" ? "plain" : "wait")),
    h("div", {}, "From ", timeTag(window.start), ` (${fromNow(window.start, now)}) `, window.end ? ["until ", timeTag(window.end)] : "with no set end"),
    h("p", {}, h("b", {}, `${counted(window.nodes.length, "node")}. It hits ${counted(pods, "pod")} and ${counted(window.bookings.length, "booking")}. `),
      window.rolling ? "Berth drains its nodes in turn. " : "Berth keeps new work off its nodes, and evicts nobody. ", inOwnZone(window.message)),
    nodes.length > 0 && table(`nodes-of-${window.name}`, ["Node", window.rolling ? "Turn" : "State", "Pods that it hits"],
      shown.map(node => ({key: node.node, cells: [node.node, turn(node), podsHit(node)]}))),
    more,
    bookings.length > 0 && bookingTable(`bookings-of-${window.name}`, bookings, now));
}

function podsHit(node) {
  if (!node.pods.length) return h("span", {class: "faint"}, "none");
  return node.pods.map(pod => h("div", {key: pod.name}, pod.name, " ", pod.blocks && badge("Blocks the drain", "bad"),
    h("small", {}, pod.size && `${pod.size}, `, pod.end ? ["until ", timeTag(pod.end)] : "with no known end")));
}
