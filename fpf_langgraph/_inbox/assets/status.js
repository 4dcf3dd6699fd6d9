import { element } from "./dom.js";

const STATUSES = {
  waiting: ["Waiting", "open"],
  delivering: ["Answer received", "open"],
  answered: ["Approved", "open"],
  running: ["Running", "open"],
  suspended: ["Paused by its tool", "open"],
  ran: ["Ran", "good"],
  failed: ["Failed", "bad"],
  rejected: ["Rejected", "bad"],
  refused: ["Refused by the guard", "bad"],
  unknown: ["Outcome unknown", "warn"],
  overdue: ["Expired", "plain"],
  expired: ["Expired", "plain"],
  withdrawn: ["Withdrawn", "plain"],
  did_not_run: ["Did not run", "plain"],
};

export function badge(status) {
  const [text, tone] = STATUSES[status] ?? [status, "plain"];
  return element("span", { class: `badge ${tone}` }, text);
}

// A dot for each yes that is needed, filled once it is given.
export function progress({ count, given }) {
  const yeses = Math.min(given, count);
  const dots = Array.from({ length: count > 6 ? 0 : count }, (_, index) =>
    element("i", { class: index < yeses ? "given" : "" }),
  );
  return element("span", { class: "progress" }, dots, `${yeses} of ${count}`);
}
