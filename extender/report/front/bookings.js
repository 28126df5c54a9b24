// Bookings as a table, which also has those that are not drawn because they have no room.

function bookingTable(id, bookings, now) {
  const [shown, more] = firstOf(id, bookings, 20);
  const state = booking => booking.atRisk ? badge("At risk", "bad") : badge(booking.phase, booking.nodes.length ? "good" : "wait");
  const end = booking => booking.end ? dated(booking.end, now) : booking.start === null ? "" : "no end";
  return [
    table(id, ["Booking", "State", "Size", "Start", "End", "Remark"], shown.map(booking => ({
      key: booking.name,
      cells: [booking.name, state(booking), sizeInWords(booking.size),
        booking.start === null ? "as soon as possible" : dated(booking.start, now), end(booking),
        inOwnZone(booking.message) || `On ${listed(booking.nodes, 3)}`],
    }))),
    more,
  ];
}

function bookingSection(calendar) {
  const matches = searchTest();
  const bookings = calendar.bookings.filter(each => matches(each.name, each.phase, each.atRisk ? "at risk" : "", "booking", ...each.nodes));
  return h("section", {key: "bookings"}, h("h2", {}, `Bookings: ${number(bookings.length)}`),
    bookings.length ? bookingTable("bookings", bookings, calendar.now) : nothing("bookings"));
}
