// All that is known of one request.

import { element, outside } from "./dom.js";
import { badge, progress } from "./status.js";
import { ago, moment, timeLeft } from "./time.js";

const VOTES = { approve: "approved", edit: "edited", reject: "rejected", respond: "replied" };
const EVENTS = {
  asked: "Asked",
  started: "Started",
  ran: "Ran",
  failed: "Failed",
  refused: "Refused by the guard",
  expired: "Nobody answered in time",
  withdrawn: "Withdrawn",
  suspended: "Paused by its tool",
  unknown: "Its worker stopped before it stored a result",
};
const STUCK = "Its thread could not be resumed. That will be tried again, and no answer is lost.";
const UNKNOWN =
  "This call started, and its worker stopped before it stored a result. It will not run again. " +
  "Check the system that it acts on, and say what you find.";

export function facts(request) {
  const isOpen = request.status === "waiting" || request.status === "delivering";
  const quorums = request.reasons.length ? request.quorums : []; // an edit may have left none
  const warnings = [
    ...request.warnings,
    ...request.denials.map((denial) => `Rejected earlier in this thread: ${denial}`),
    ...(request.is_stuck ? [STUCK] : []),
    ...(request.status === "unknown" ? [UNKNOWN] : []),
  ];
  return [
    heading(request),
    warnings.map((text) => element("p", { class: "note warn" }, outside(text))),
    part(isOpen ? "What will run" : "The call", [call(request)]),
    element("div", { class: "columns" },
      part("Why a person is asked", request.reasons.map(line)),
      part("Who must agree", [...quorums.map(quorum), ...request.votes.map(vote)]),
    ),
    part("Evidence", request.evidence.map(evidence)),
    part("After a no, the agent is offered", request.alternatives.map(line)),
    part("What has happened", timeline(request.events)),
  ];
}

function heading(request) {
  return element("div", { class: "heading" },
    element("h2", {}, outside(request.title)),
    request.expires_at && request.status === "waiting" && timeLeft(request.expires_at),
    badge(request.status),
    element("p", { class: "origin" },
      "Thread ", outside(request.thread_id),
      request.actor && [" · for ", outside(request.actor)],
      request.asked_at && [" · asked ", ago(request.asked_at)],
    ),
  );
}

function part(title, children) {
  return children.length > 0 && element("section", {}, element("h3", {}, title), children);
}

const line = (text) => element("p", {}, outside(text));

function call({ tool, fields }) {
  return element("div", { class: "call" }, element("code", {}, outside(tool)), table(fields));
}

function table(fields) {
  const cell = ({ name, text, kind }) =>
    element("div", {},
      element("dt", {}, outside(name)),
      element("dd", { class: kind }, text ? outside(text) : element("em", {}, "empty")),
    );
  return fields.length > 0 && element("dl", {}, fields.map(cell));
}

const quorum = (each) => element("p", { class: "quorum" }, outside(each.who), progress(each));

function vote({ by, type, time }) {
  const tone = type === "approve" || type === "edit" ? "good" : "bad";
  return element("p", { class: `vote ${tone}` }, said(by, VOTES[type]), time && [" ", ago(time)]);
}

const said = (by, what) => [element("strong", {}, outside(by ?? "Someone")), ` ${what}`];

function evidence({ id, key, learned, fields }) {
  return element("div", { class: "evidence" },
    element("p", {},
      element("strong", {}, outside(id)),
      key && [" ", outside(key)],
      learned && element("span", { class: "origin" }, " · learned ", ago(learned)),
    ),
    table(fields),
  );
}

function timeline(events) {
  const told = events.filter(phrase).map((event) =>
    element("li", {},
      element("p", {}, phrase(event), event.text && [": ", outside(event.text)]),
      element("time", { datetime: event.time }, moment(event.time)),
      event.event === "asked" && events.some(isEdit) && table(event.fields),
    ),
  );
  return told.length > 1 ? [element("ol", { class: "timeline" }, told)] : [];
}

const isEdit = (event) => event.event === "edited";

function phrase({ event, by, vote, ran }) {
  if (event === "voted" || event === "edited") return said(by, VOTES[vote]);
  if (event === "void") return said(by, "gave an answer that did not count");
  if (event === "settled") return said(by, `found that it ${ran ? "ran" : "did not run"}`);
  return EVENTS[event];
}
