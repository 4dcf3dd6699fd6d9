import { byId, element, outside, redraw } from "./dom.js";
import { keyOf, linkTo, place } from "./place.js";
import { badge, progress } from "./status.js";
import { ago, timeLeft } from "./time.js";

const LISTS = {
  waiting: ["For you", "Nothing waits for you."],
  answered: ["With others", "Nothing that you have answered is still open."],
  history: ["History", "Nothing has ended yet."],
  unknown: ["To settle", "No call has an unknown outcome."],
};

export const isList = (name) => Object.hasOwn(LISTS, name);

export function drawList(page) {
  const here = place();
  redraw(byId("person"), page.person, () => [
    element("strong", {}, outside(page.person.id)),
    outside(page.person.roles.join(", ")),
  ]);
  redraw(byId("tabs"), [here.list, page.unknown], () =>
    Object.keys(LISTS).map((name) => tab(name, here, name === "unknown" && page.unknown)),
  );
  redraw(byId("rows"), [here, page.requests], () =>
    page.requests.length
      ? page.requests.map((request) => row(request, here))
      : element("li", { class: "empty" }, emptiness(here)),
  );
  redraw(byId("pages"), [here, page.next], () => [
    here.after && element("a", { href: linkTo({ after: null }) }, "← First page"),
    page.next && element("a", { href: linkTo({ after: page.next }), rel: "next" }, "Next page →"),
  ]);
}

function emptiness(here) {
  if (here.thread_id) return "Nothing waits for you in that thread.";
  return here.after ? "There is nothing more." : LISTS[here.list][1];
}

function tab(name, here, count) {
  return element(
    "a",
    { href: `#list=${name}`, "aria-current": name === here.list && "page" },
    LISTS[name][0],
    count && element("span", { class: "badge warn" }, `${count}`),
  );
}

function row(request, here) {
  const call = keyOf(request);
  const isWaiting = request.status === "waiting";
  const largest = request.quorums.toSorted((one, other) => other.count - one.count)[0];
  const deadline = request.expires_at && timeLeft(request.expires_at);
  const link = element(
    "a",
    { href: linkTo({ call }), "aria-current": call === here.call && "true" },
    element("strong", {}, outside(request.title)),
    isWaiting ? deadline : badge(request.status),
    element("span", { class: "args" }, request.fields.slice(0, 6).map(argument)),
    element("span", { class: "origin" },
      outside(request.thread_id),
      request.asked_at && [" · ", ago(request.asked_at)],
    ),
    isWaiting && largest?.count > 1 && progress(largest),
  );
  return element("li", {}, link);
}

function argument({ name, text }) {
  const brief = text.length > 80 ? `${text.slice(0, 80)}…` : text;
  return element("span", {}, outside(name), " ", element("b", {}, outside(brief)), " ");
}
