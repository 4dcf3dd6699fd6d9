// The page's building blocks: elements, outside text, status badges and times that tick.
// Outside data reaches the page only as text nodes and attribute values, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false) node.setAttribute(name, value);
  }
  show(node, children);
  return node;
}

export function show(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
}

export function button(text, tone, act) {
  // The second click of a double click could land on whatever has taken this button's place.
  const click = (event) => event.detail > 1 || act();
  return element("button", { type: "button", class: tone, click }, text);
}

const drawn = new WeakMap();

// Drawing only what has changed leaves the focus, a selection and half-typed text alone.
export function redraw(node, data, draw) {
  const text = JSON.stringify(data);
  if (drawn.get(node) === text) return;
  drawn.set(node, text);
  const focused = node.contains(document.activeElement) && document.activeElement.id;
  show(node, draw());
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

// Characters that draw nothing, or that reorder their neighbours, could disguise an account.
const UNSEEN = /((?![\n\t])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/u;

export function outside(text) {
  const pieces = text.split(UNSEEN).map((piece, index) => (index % 2 ? codeOf(piece) : piece));
  return element("bdi", {}, pieces);
}

function codeOf(character) {
  const code = character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  return element("mark", { title: "A character that cannot be seen" }, `U+${code}`);
}

const STATUSES = {
  waiting: ["Waiting", "open"],
  delivering: ["Answer received", "open"],
  answered: ["Answered", "open"],
  running: ["Running", "open"],
  suspended: ["Paused by its tool", "open"],
  ran: ["Ran", "good"],
  failed: ["Failed", "bad"],
  rejected: ["Rejected", "bad"],
  refused: ["Refused by the guard", "bad"],
  unknown: ["Outcome unknown", "warn"],
  owed: ["Left open", "warn"],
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

const SOON_SECONDS = 15 * 60;
const UNITS = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];

let skew = 0; // deadlines go by the server's clock

export function setClock(now) {
  skew = Date.parse(now) - Date.now();
}

export const moment = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const ago = (time) => ticking(time, "ago");
export const timeLeft = (time) => ticking(time, "left");

function ticking(time, kind) {
  return tick(element("time", { datetime: time, title: moment(time), class: kind }));
}

function tick(node) {
  const ahead = (Date.parse(node.dateTime) - Date.now() - skew) / 1000;
  let text = ahead > -60 ? "just now" : `${span(-ahead, 1)} ago`;
  if (node.classList.contains("left")) {
    text = ahead >= 1 ? `${span(ahead, ahead < 3600 ? 1 : 2)} left` : "No time left";
    node.classList.toggle("soon", ahead < SOON_SECONDS);
  }
  if (node.textContent !== text) node.textContent = text;
  return node;
}

function span(seconds, units) {
  const first = UNITS.findIndex(([, size]) => size <= seconds);
  const parts = UNITS.slice(first, first + units).map(([name, size]) => {
    const count = Math.floor(seconds / size);
    seconds -= count * size;
    return count && `${count} ${name}`;
  });
  return parts.filter(Boolean).join(" ");
}

setInterval(() => document.querySelectorAll("time.ago, time.left").forEach(tick), 1000);
