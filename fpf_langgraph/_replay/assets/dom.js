// Data reaches the page only as text nodes and attribute values, never as markup.

const report = JSON.parse(document.getElementById("data").textContent);

const byId = (id) => document.getElementById(id);
const present = (children) => children.flat(Infinity).filter(Boolean);
const fill = (id, ...children) => byId(id).replaceChildren(...present(children));

function build(node, { onclick, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  if (onclick) node.addEventListener("click", onclick);
  node.append(...present(children));
  return node;
}
const html = (tag, attributes, ...children) =>
  build(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const quiet = (text) => html("p", { class: "quiet" }, text);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const capitalized = (word) => word[0].toUpperCase() + word.slice(1);
const withoutPrefix = (message, rule) =>
  message.startsWith(`${rule}: `) ? message.slice(rule.length + 2) : message;

// Text with what is being searched for marked.
function marked(text) {
  if (!found.pattern) return text;
  return text.split(found.pattern).map((piece, index) => (index % 2 ? html("mark", {}, piece) : piece));
}

// Each quoted string keeps its direction to itself. Otherwise two Hebrew or Arabic values in a row
// would swap places.
function isolated(text) {
  return text.split(/"((?:[^"\\\n]|\\.)*)"/)
    .map((piece, index) => (index % 2 ? ['"', html("bdi", {}, marked(piece)), '"'] : marked(piece)));
}

// On a phone the verdict is a screen away from the lists that lead to it.
function showTheVerdict() {
  const main = document.querySelector("main");
  const verdict = (view.run?.calls.length && main.querySelector(".verdict strong")) || byId("where");
  for (const anchor of [main, byId("decision"), verdict]) {
    const { top, bottom } = verdict.getBoundingClientRect();
    if (top >= 0 && bottom <= innerHeight * 0.8) return;
    anchor.scrollIntoView();
  }
}

// Scrolls the node's own list and not the page, as scrollIntoView would.
function reveal(node, margin = 0) {
  const list = node?.offsetParent;
  if (!list || list === document.body) return;
  const lowest = node.offsetTop + node.offsetHeight + margin - list.clientHeight;
  list.scrollTop = Math.min(node.offsetTop, Math.max(list.scrollTop, lowest));
}
