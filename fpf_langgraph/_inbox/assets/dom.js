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

const drawn = new WeakMap();

// Drawing only what has changed leaves the focus, a selection and half-typed text alone.
export function redraw(node, data, draw) {
  const text = JSON.stringify(data);
  if (drawn.get(node) === text) return;
  drawn.set(node, text);
  const link = node.contains(document.activeElement) && document.activeElement.href;
  show(node, draw());
  if (link) [...node.querySelectorAll("a")].find((each) => each.href === link)?.focus();
}
