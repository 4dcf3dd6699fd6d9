// All that is known of one request: the call, the conversation that led to it, and what came of it.

import { ago, badge, element, moment, outside, progress, timeLeft } from "./dom.js";

const MESSAGES_UNFOLDED = 6;
const SPEAKERS = { user: "User", assistant: "Agent", program: "Written by a program" };
const VOTES = { approve: "approved", edit: "edited", reject: "rejected", respond: "replied" };
const EVENTS = {
  unconfirmed: "Put to the user to confirm",
  asked: "Asked",
  started: "Started",
  ran: "Ran",
  failed: "Failed",
  refused: "Refused by the guard",
  expired: "Nobody answered in time",
  withdrawn: "Withdrawn",
  suspended: "Paused by its tool",
  unknown: "Its outcome became unknown",
};
const IN_REVIEW = "The chat goes on while this is reviewed. The conversation below is up to now.";
const OWED = "The agent's run ended while it still owed this. It is reminded when the thread next runs.";
const UNKNOWN =
  "This call started, and nobody knows whether it had its effect. It will not run again. " +
  "Check the system that it acts on, and say what you find.";

export function theCall(request) {
  const isOpen = request.status === "waiting" || request.status === "delivering";
  const warnings = [
    ...request.warnings,
    ...request.denials.map((denial) => `Rejected earlier in this thread: ${denial}`),
    ...(request.status === "unknown" ? [UNKNOWN] : []),
    ...(request.status === "owed" ? [OWED] : []),
  ];
  return [
    heading(request),
    request.stuck && note("bad", stuck(request.stuck)),
    request.is_in_review && note("", IN_REVIEW),
    warnings.map((text) => note("warn", text)),
    request.error && note("bad", `The tool said: ${request.error}`),
    part("The question", request.question ? [element("p", { class: "question" }, outside(request.question))] : []),
    part(request.question ? "It is asked for" : isOpen ? "What will run" : request.status === "owed" ? "The commitment" : "The call", [call(request)]),
  ];
}

export function theGrounds(request) {
  const quorums = request.reasons.length ? request.quorums : []; // an edit may have left none
  return [
    element("div", { class: "columns" },
      part("Why a person is asked", [...request.reasons.map(line), ...request.cites.map(citation)]),
      part("Who must agree", [...quorums.map(quorum), ...request.votes.map(vote)]),
    ),
    part("Evidence", request.evidence.map(evidence)),
    part("After a no, the agent is offered", request.alternatives.map(line)),
    part("What has happened", timeline(request.events)),
  ];
}

export function theConversation({ messages = [], left_out = 0, problem }) {
  const spoken = messages.flatMap((message, index) => (message.role === "tool" ? [] : [index]));
  // The user's last word is never folded away, however long the agent has gone on since.
  const lastWord = messages.findLastIndex((message) => message.role === "user");
  const split = Math.min(spoken.at(-MESSAGES_UNFOLDED) ?? 0, lastWord < 0 ? Infinity : lastWord);
  const drawn = (some) => element("ol", { class: "chat" }, some.map(message));
  return part("The conversation", [
    problem && element("p", { class: "origin" }, outside(problem)),
    split + left_out > 0 && element("details", { class: "earlier" },
      element("summary", {}, `${(split + left_out).toLocaleString()} earlier`),
      left_out && element("p", { class: "origin" }, `The first ${left_out.toLocaleString()} are not shown.`),
      drawn(messages.slice(0, split)),
    ),
    messages.length && drawn(messages.slice(split)),
  ]);
}

function message({ role, name, text }) {
  const body = element("p", {}, outside(text));
  return element("li", { class: role },
    role === "tool"
      ? element("details", {}, element("summary", {}, outside(name)), body)
      : [element("span", { class: "origin" }, SPEAKERS[role], name && [": ", outside(name)]), body],
  );
}

function stuck({ problem, is_parked }) {
  const outlook = is_parked ? "It waits for an operator." : "It will be tried again.";
  return `Its thread could not go on: ${problem.replace(/\.$/, "")}. ${outlook}`;
}

function heading(request) {
  return element("div", { class: "heading" },
    element("h2", {}, outside(request.title)),
    request.expires_at && request.status === "waiting" && timeLeft(request.expires_at),
    badge(request.status),
    element("p", { class: "origin" },
      "Thread ", outside(request.thread_id),
      request.actor && [" · for ", outside(request.actor)],
      request.asked_at && [request.status === "owed" ? " · left " : " · asked ", ago(request.asked_at)],
    ),
  );
}

function part(title, children) {
  return children.length > 0 && element("section", {}, element("h3", {}, title), children);
}

const line = (text) => element("p", {}, outside(text));
const note = (tone, text) => element("p", { class: `note ${tone}` }, outside(text));
const citation = (text) => element("blockquote", { title: "From the written policy" }, outside(text));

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
      events.some(isEdit) && table(event.fields),
    ),
  );
  return told.length > 1 ? [element("ol", { class: "timeline" }, told)] : [];
}

const isEdit = (event) => event.event === "edited";

function phrase({ event, by, vote, ran, confirmed }) {
  if (event === "started" && confirmed) return "Started, with the user's own yes";
  if (event === "voted" || event === "edited") return said(by, VOTES[vote]);
  if (event === "answered") return said(by, "answered");
  if (event === "void") return said(by, "gave an answer that did not count");
  if (event === "settled") return said(by, `found that it ${ran ? "ran" : "did not run"}`);
  return EVENTS[event];
}
