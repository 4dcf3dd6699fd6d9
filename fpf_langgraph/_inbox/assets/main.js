import { actions, button } from "./actions.js";
import { get, post } from "./api.js";
import { byId, element, redraw } from "./dom.js";
import { facts } from "./facts.js";
import { drawList, isList } from "./list.js";
import { keyOf, linkTo, place } from "./place.js";
import { setClock } from "./time.js";

const POLL_MILLISECONDS = { idle: 4000, busy: 500 };
const PASSING = ["delivering", "running"];
const RECEIPTS = {
  approve: "Your yes is recorded.",
  edit: "Your edit is recorded.",
  reject: "Your no is recorded.",
};
// A yes is not the end: the guard judges the call again, and its tool can fail.
const ENDINGS = {
  ran: ["The call ran.", "good"],
  failed: ["The call ran, and failed.", "bad"],
  refused: ["The guard refused the call, so it did not run.", "bad"],
  expired: ["Time ran out, so the call did not run.", "warn"],
  withdrawn: ["The request was withdrawn, so the call did not run.", "warn"],
  unknown: ["Nobody knows whether the call ran.", "warn"],
};

let shown = null; // the request on the screen, which is what an answer is to
let latest = 0; // the number of the only refresh that may draw
let isSending = false;
let timer;

async function refresh() {
  clearTimeout(timer);
  const number = ++latest;
  const { call, ...query } = place();
  const [page, request] = await Promise.allSettled([
    get("requests", query),
    call && get(`requests/${encodeURIComponent(call)}`),
  ]);
  if (number !== latest) return;
  const isGone = request.reason?.status === 404;
  const trouble = page.reason ?? (isGone ? null : request.reason);
  byId("trouble").textContent = trouble?.message ?? "";
  byId("trouble").hidden = !trouble;
  if (page.value) {
    setClock(page.value.now);
    drawList(page.value);
  }
  if (request.value) drawRequest(request.value);
  if (isGone) drawNothing(request.reason.message);
  const isBusy = PASSING.includes(shown?.status) && !shown.is_stuck;
  if (!document.hidden) timer = setTimeout(refresh, POLL_MILLISECONDS[isBusy ? "busy" : "idle"]);
}

function drawRequest(request) {
  // What a person is about to approve is never swapped under their hand.
  if (shown && shown.id !== request.id && request.may.approve) {
    const look = () => ((shown = null), say(""), drawRequest(request), byId("request").focus());
    say("This request has changed since you opened it.", "warn");
    redraw(byId("actions"), [request.id], () => button("Show the change", "primary", look));
    return;
  }
  const ending = shown && shown.status !== request.status && ENDINGS[request.status];
  if (ending && !byId("notice").matches(".bad")) say(...ending); // a lost answer matters more
  shown = request;
  redraw(byId("facts"), request, () => facts(request));
  redraw(byId("actions"), [request.id, request.may], () => actions(request, send));
}

function drawNothing(text) {
  shown = null;
  redraw(byId("facts"), text, () => element("p", { class: "empty" }, text));
  redraw(byId("actions"), null, () => null);
}

function say(text, tone = "") {
  Object.assign(byId("notice"), { textContent: text, className: text && `note ${tone}` });
}

const hasEndedSince = (request) => shown?.status !== request.status && shown?.status in ENDINGS;

async function send(path, body) {
  if (isSending) return;
  const request = shown;
  const isStillOpen = () => place().call === keyOf(request);
  isSending = true;
  try {
    await post(`requests/${request.id}/${path}`, body);
    if (isStillOpen() && !hasEndedSince(request)) {
      say(RECEIPTS[body.type] ?? "It is settled.", "good");
      byId("request").focus({ preventScroll: true });
    }
  } catch (error) {
    say(isStillOpen() ? error.message : `Your answer to "${request.title}": ${error.message}`, "bad");
  } finally {
    isSending = false;
  }
  await refresh();
}

function arrive() {
  const here = place();
  if (!isList(here.list)) return location.replace("#list=waiting");
  document.body.classList.toggle("reading", Boolean(here.call));
  byId("back").href = linkTo({ call: null });
  byId("search").hidden = here.list !== "waiting";
  byId("thread").value = here.thread_id ?? "";
  if (!shown || keyOf(shown) !== here.call) {
    say("");
    drawNothing(here.call ? "Loading…" : "Choose a request. J and K move through the list.");
    if (here.call) byId("request").focus();
    else byId("rows").querySelector("[aria-current]")?.focus();
  }
  refresh();
}

// No key answers a request, so that a slip of the finger cannot.
function onKey(event) {
  if (event.target.closest("form") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") location.hash = linkTo({ call: null });
  const step = { j: 1, k: -1 }[event.key.toLowerCase()];
  if (!step) return;
  const links = [...byId("rows").querySelectorAll("a")];
  const current = links.findIndex((link) => link.hash === linkTo({}));
  const next = links[current < 0 ? 0 : current + step];
  next?.scrollIntoView({ block: "nearest" });
  next?.click();
}

byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  location.hash = linkTo({ thread_id: byId("thread").value, after: null, call: null });
});
addEventListener("hashchange", arrive);
addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
arrive();
