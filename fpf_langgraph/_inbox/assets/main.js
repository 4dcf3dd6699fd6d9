// Keeps the page in step with its address and with the ledger.

import { actions, focusForm, notice } from "./actions.js";
import { get, keyOf, linkTo, place, post } from "./address.js";
import { button, byId, element, redraw, setClock } from "./dom.js";
import { drawList, hasOthers, isList, loadList, neighbour, rowAt } from "./list.js";
import { theCall, theConversation, theGrounds } from "./request.js";

const POLL_MILLISECONDS = { idle: 4000, busy: 500 };
const TYPING_MILLISECONDS = 200;
const PASSING = ["delivering", "running"];

// What is open: its `call`, the `request` as it is shown, which is what an answer is to, its
// `conversation`, the `draft` of an answer, and the `failure` of the last one that was sent.
let open = { call: null };
let latest = 0; // the number of the only refresh that may draw
let isSending = false;
let timer, typing;

async function refresh() {
  clearTimeout(timer);
  const number = ++latest;
  const [opened, began] = [open, Date.now()];
  const drawn = opened.call && get(`requests/${encodeURIComponent(opened.call)}`).then(
    (request) => number === latest && drawRequest(request),
    (error) => {
      if (error.status !== 404) throw error;
      if (number === latest) drawNothing(error.message);
    },
  );
  const [list, request] = await Promise.allSettled([loadList(), drawn]);
  if (number !== latest) return;
  const trouble = list.reason ?? request.reason;
  byId("trouble").textContent = trouble?.message ?? "";
  byId("trouble").hidden = !trouble;
  if (list.value) {
    setClock(list.value.now);
    drawList(list.value, open.request, refresh);
    drawNext();
    followNotice(list.value.requests);
  }
  const isBusy = PASSING.includes(open.request?.status) && !open.request.stuck;
  const pause = Math.max(POLL_MILLISECONDS[isBusy ? "busy" : "idle"], 3 * (Date.now() - began));
  if (!document.hidden) timer = setTimeout(refresh, pause); // a slow ledger is asked less often
}

// A notice links to a thread or a request, and so opens the first that there is.
function followNotice([first]) {
  const isNotice = place().list === "all" && !new URLSearchParams(location.hash.slice(1)).has("list");
  if (isNotice && first) location.replace(linkTo({ call: keyOf(first) }));
}

function drawRequest(request) {
  // What a person is about to approve is never swapped under their hand.
  if (open.request && open.request.id !== request.id && (request.may.approve || request.may.answer)) {
    const look = () => {
      Object.assign(open, { request: null, failure: null, draft: {} });
      drawRequest(request);
      byId("request").focus();
    };
    say("This request has changed since you opened it.", "warn");
    redraw(byId("actions"), [request.id], () => button("Show the change", "primary", look));
    return;
  }
  const hadFocus = byId("actions").contains(document.activeElement);
  const hasNewProblem = request.problem && open.request && !open.request.problem;
  open.request = request;
  if (open.mayHaveArrived && request.has_answered) open.failure = null; // only the reply was lost
  redraw(byId("call"), request, () => theCall(request));
  redraw(byId("grounds"), request, () => theGrounds(request));
  redraw(byId("actions"), [request.id, request.may], () => actions(request, open.draft, send));
  say(...notice(request, open.failure));
  drawNext();
  if (hadFocus && document.activeElement === document.body) byId("request").focus({ preventScroll: true });
  if (hasNewProblem) focusForm(byId("actions"));
  if (request.status !== "owed" && (!open.conversation || request.is_in_review)) drawConversation(open);
}

async function drawConversation(opened) {
  const draw = (conversation) =>
    opened === open && redraw(byId("conversation"), conversation, () => theConversation(conversation));
  opened.conversation = true;
  if (!byId("conversation").hasChildNodes()) draw({ problem: "Loading…" });
  try {
    draw(await get(`requests/${encodeURIComponent(opened.call)}/conversation`));
  } catch (error) {
    opened.conversation = false; // so the next refresh asks again
    draw({ problem: error.message });
  }
}

function drawNothing(text) {
  open.request = null;
  redraw(byId("call"), text, () => element("p", { class: "empty" }, text));
  for (const id of ["conversation", "grounds", "actions", "next"]) redraw(byId(id), null, () => null);
  say("");
}

const isDealtWith = ({ request }) => request && !(request.may.approve || request.may.answer || request.may.settle);

function drawNext() {
  const isOffered = Boolean(isDealtWith(open) && hasOthers());
  const next = async () => (await step(1)) || step(-1);
  redraw(byId("next"), isOffered, () => isOffered && button("Next →", "", next));
}

function say(text, tone = "") {
  const node = byId("notice");
  if (node.textContent !== text) node.textContent = text; // a screen reader repeats each change
  node.className = text && `note ${tone}`;
}

async function send(path, body) {
  if (isSending) return;
  const opened = open;
  const { request } = opened;
  isSending = true;
  opened.failure = null;
  try {
    await post(`requests/${request.id}/${path}`, body);
    request.problem = null;
    if (opened === open) byId("request").focus({ preventScroll: true });
  } catch (error) {
    opened.failure = error.message;
    opened.mayHaveArrived = !request.has_answered && !(error.status < 500);
    if (opened !== open) open.failure = `Your answer to "${request.title}": ${error.message}`;
    say(open.failure, "bad");
    if (opened === open) focusForm(byId("actions"));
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
  if (document.activeElement !== byId("words")) byId("words").value = here.q ?? "";
  if (here.call !== open.call) {
    const left = open;
    open = { call: here.call, draft: {} };
    drawNothing(here.call ? "Loading…" : "Choose a request. J and K move through the list, and / searches.");
    if (here.call) {
      rowAt(here.call)?.scrollIntoView({ block: "nearest" });
      byId("request").scrollTop = 0;
      byId("request").focus({ preventScroll: true });
    } else if (left.call && !document.activeElement.closest("#search, #tabs")) {
      const row = rowAt(left.call, left.request?.has_answered && here.list === "waiting");
      row?.focus({ preventScroll: true });
      row?.scrollIntoView({ block: "center" });
    }
  }
  refresh();
}

async function step(direction) {
  const row = await neighbour(direction, refresh);
  if (row) location.hash = linkTo({ call: keyOf(row) });
  return row;
}

// No key answers a request, so that a slip of the finger cannot.
function onKey(event) {
  if (event.target.closest("form")) return;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") location.hash = linkTo({ call: null });
  if (event.key === "/") event.preventDefault(), byId("words").select(), byId("words").focus();
  const direction = { j: 1, k: -1 }[event.key.toLowerCase()];
  if (direction) step(direction);
}

// A search replaces the address, so that Back does not go through every letter of it.
function search() {
  clearTimeout(typing);
  const changes = { q: byId("words").value.trim(), tool: byId("tool").value };
  history.replaceState(null, "", linkTo(changes));
  byId("back").href = linkTo({ call: null });
  return refresh();
}

byId("words").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(search, TYPING_MILLISECONDS);
});
byId("tool").addEventListener("change", search);
byId("search").addEventListener("submit", async (event) => {
  event.preventDefault();
  await search();
  byId("rows").querySelector("a")?.focus();
});
addEventListener("hashchange", arrive);
addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
arrive();
