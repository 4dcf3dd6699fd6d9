// The tabs, the search and the list. It keeps the reviewer's place while requests come and go.

import { get, keyOf, linkTo, place } from "./address.js";
import { ago, badge, button, byId, element, outside, progress, redraw, timeLeft } from "./dom.js";

const LISTS = {
  waiting: { title: "For you", empty: "Nothing waits for you.", always: true },
  answered: { title: "With others", empty: "Nothing that you have answered is still open.", always: true },
  history: { title: "History", empty: "Nothing has ended yet.", always: true },
  unknown: { title: "To settle", empty: "No call has an unknown outcome.", tone: "warn" },
  stuck: { title: "Stuck", empty: "No thread is stuck.", tone: "bad" },
  owed: { title: "Left open", empty: "No commitment is open.", tone: "warn" },
  all: { title: "All", empty: "There is no such request, or it is not for you." },
};

export const isList = (name) => Object.hasOwn(LISTS, name);

let query = null; // that the rows are an answer to
let pages = 1; // that have been asked for
let rows = [];
let hasMore = false;

export async function loadList() {
  const { call, ...asked } = place();
  if (JSON.stringify(asked) !== query) pages = 1;
  const list = await get("requests", asked);
  for (let loaded = 1; loaded < pages && list.next; loaded++) {
    const { requests, next } = await get("requests", { ...asked, after: list.next });
    Object.assign(list, { requests: [...list.requests, ...requests], next });
  }
  return { ...list, query: JSON.stringify(asked) };
}

// The request that is open stays in its place, though an answer has taken it off the list.
function withOpenOne(fresh, open) {
  const isOpen = (row) => keyOf(row) === place().call;
  const position = rows.findIndex(isOpen);
  if (position < 0 || fresh.some(isOpen) || rows[position].status === "owed") return fresh;
  const earlier = new Set(rows.slice(0, position).map(keyOf));
  const at = fresh.findLastIndex((row) => earlier.has(keyOf(row))) + 1;
  return fresh.toSpliced(at, 0, open && isOpen(open) ? open : rows[position]);
}

export function drawList(list, open, refresh) {
  const here = place();
  if (list.query !== query) byId("scroller").scrollTop = 0;
  rows = list.query === query ? withOpenOne(list.requests, open) : list.requests;
  [query, hasMore] = [list.query, Boolean(list.next)];

  redraw(byId("person"), list.person, () => [
    element("strong", {}, outside(list.person.name)),
    outside(list.person.roles.join(", ")),
  ]);
  redraw(byId("tabs"), [here.list, here.q, here.tool, list.counts], () =>
    Object.keys(LISTS).map((name) => tab(name, here, list)),
  );
  redraw(byId("tool"), [here.tool, list.tools], () => toolOptions(here, list));
  byId("found").textContent = rows.length ? found(here, list) : "";
  drawRows(here);
  redraw(byId("more"), hasMore, () =>
    hasMore && button("Show more", "", async () => {
      const last = rows.at(-1);
      await showMore(refresh);
      linkOf(rows[rows.findIndex((row) => keyOf(row) === keyOf(last)) + 1])?.focus();
    }),
  );
}

async function showMore(refresh) {
  pages += 1;
  await refresh();
}

// The row after or before the open one. At the end of what is loaded, it loads more.
export async function neighbour(step, refresh) {
  const position = () => rows.findIndex((row) => keyOf(row) === place().call);
  if (position() < 0) return rows.find(isInFocus) ?? rows[0];
  if (position() + step >= rows.length && hasMore) await showMore(refresh);
  return rows[position() + step];
}

export const hasOthers = () => rows.some((row) => keyOf(row) !== place().call);

// Where to go on from a row: itself or, if it is about to leave the list, the one beside it.
export function rowAt(call, hasLeft) {
  const position = rows.findIndex((row) => keyOf(row) === call);
  return linkOf(hasLeft ? (rows[position + 1] ?? rows[position - 1]) : rows[position]);
}

const linkOf = (row) => row && byId(`row-${keyOf(row)}`);
const isInFocus = (row) => linkOf(row) === document.activeElement;

// A row's own node is never replaced or moved, so the focus and the scroll stay with it.
function drawRows(here) {
  const list = byId("rows");
  const items = rows.map((row) => linkOf(row)?.parentNode ?? element("li", {}, element("a", { id: `row-${keyOf(row)}` })));
  if (!rows.length) items.push(element("li", { class: "empty" }, emptiness(here)));
  for (const item of [...list.children]) if (!items.includes(item)) item.remove();
  items.forEach((item, index) => list.children[index] === item || list.insertBefore(item, list.children[index] ?? null));
  for (const row of rows) {
    const link = linkOf(row);
    link.href = linkTo({ call: keyOf(row) });
    link.ariaCurrent = keyOf(row) === here.call ? "true" : null;
    redraw(link, row, () => summary(row));
  }
}

const isNarrowed = (here) => here.q || here.tool;

function emptiness(here) {
  return isNarrowed(here) ? "Nothing in this list matches." : LISTS[here.list].empty;
}

function found(here, list) {
  const count = list.counts[here.list];
  const noun = isNarrowed(here) ? ["match", "matches"] : here.list === "owed" ? ["commitment", "commitments"] : ["request", "requests"];
  return `${count.toLocaleString()} ${noun[count === 1 ? 0 : 1]}`;
}

// The search goes along to another tab, whose count is already that of its matches.
function tab(name, here, list) {
  const { title, always, tone = "plain" } = LISTS[name];
  const count = list.counts[name];
  if (!(always || count || name === here.list)) return null;
  const href = linkTo({ list: name, call: null, thread_id: null, request_id: null });
  return element("a", { id: `tab-${name}`, href, "aria-current": name === here.list && "page" },
    title, " ",
    count && element("span", { class: `badge ${tone}` }, count.toLocaleString()),
  );
}

function toolOptions(here, list) {
  const tools = new Map([...(here.tool ? [[here.tool, 0]] : []), ...Object.entries(list.tools)]);
  return [
    element("option", { value: "" }, "All tools"),
    [...tools].map(([tool, count]) =>
      element("option", { value: tool, selected: tool === here.tool }, `${tool} (${count.toLocaleString()})`),
    ),
  ];
}

function summary(request) {
  const isWaiting = request.status === "waiting";
  const largest = request.quorums.toSorted((one, other) => other.count - one.count)[0];
  const deadline = request.expires_at && timeLeft(request.expires_at);
  const question = request.question && element("span", { class: "badge" }, "Question");
  return [
    element("strong", {}, outside(request.title)),
    isWaiting ? question || deadline : badge(request.status),
    element("span", { class: "args" }, request.fields.slice(0, 6).map(argument)),
    element("span", { class: "origin" },
      request.actor && [element("b", {}, outside(request.actor)), " · "],
      outside(request.thread_id),
      request.asked_at && [" · ", ago(request.asked_at)],
    ),
    isWaiting && largest?.count > 1 && progress(largest),
  ];
}

function argument({ name, text }) {
  const brief = text.length > 80 ? `${text.slice(0, 80)}…` : text;
  return element("span", {}, outside(name), " ", element("b", {}, outside(brief)), " ");
}
