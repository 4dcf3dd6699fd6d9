// The map, as it stood at the call on view.

const MAX_STATES = 8;
const MAX_MOVES = 30;

function positionOf(call) {
  const at = call.slice?.at ?? "";
  for (const context of report.contexts) {
    const state = [null, ...context.states].find((state) => present([context.id, state]).join("/") === at);
    if (state !== undefined) return { context, state };
  }
  const holding = report.contexts.find(({ moves }) => moves.some(({ id }) => id === call.move));
  return { context: holding ?? report.contexts[0], state: null };
}

// States stand in a row. Moves that go forward arc above it, and those that go back below.
function stateDiagram(context, here, call) {
  const first = Math.max(0, Math.min(context.states.indexOf(here) - 2, context.states.length - MAX_STATES));
  const states = context.states.slice(first, first + MAX_STATES);
  const boxes = new Map();
  let width = 8;
  for (const state of states) {
    const size = 26 + 7.4 * state.length;
    boxes.set(state, { x: width + size / 2, size, index: boxes.size });
    width += size + 48;
  }
  const arcs = new Map();
  for (const move of context.moves) {
    for (const from of move.from ?? [here]) {
      for (const to of move.to.filter((to) => to !== from && boxes.has(to) && boxes.has(from))) {
        const key = JSON.stringify([from, to]);
        if (!arcs.has(key)) arcs.set(key, { from, to, moves: [] });
        arcs.get(key).moves.push(move.id);
      }
    }
  }
  let [top, bottom] = [-18, 18];
  const edges = [...arcs.values()].map(({ from, to, moves }) => {
    const span = boxes.get(to).index - boxes.get(from).index;
    const way = Math.sign(span);
    const inset = way * (16 / Math.abs(span) - 4); // so that longer arcs nest outside shorter ones
    const [x1, x2] = [boxes.get(from).x + inset, boxes.get(to).x - inset];
    const [rim, apex] = [-way * 14, -way * (36 * Math.abs(span))];
    const pull = rim + ((apex - rim) * 4) / 3;
    [top, bottom] = [Math.min(top, apex - 18), Math.max(bottom, apex + 18)];
    const taken = from === here && moves.includes(call.move);
    return svg("g", { class: `edge ${taken ? call.standing : "neutral"}` },
      svg("path", { d: `M${x1} ${rim} C${x1} ${pull} ${x2} ${pull} ${x2} ${rim - way * 6}` }),
      svg("polygon", { points: `${x2},${rim} ${x2 - 4},${rim - way * 7} ${x2 + 4},${rim - way * 7}` }),
      svg("text", { x: (x1 + x2) / 2, y: apex + 3 - way * 9 },
        taken ? call.move : moves[0], moves.length > 1 && ` +${moves.length - 1}`));
  });
  const nodes = [...boxes].map(([state, { x, size }]) =>
    svg("g", { class: state === here ? "here" : "" },
      svg("rect", { x: x - size / 2, y: -14, width: size, height: 28, rx: 14 }),
      svg("text", { x, y: 4 }, state)));
  const size = { width: width - 40, height: bottom - top };
  const left = context.states.length - states.length;
  return html("div", { class: "states" },
    svg("svg", { ...size, viewBox: `0 ${top} ${size.width} ${size.height}`, role: "img", "aria-label": "States and moves" }, edges, nodes),
    left && quiet(`${counted(left, "more state")} not drawn.`));
}

function prospectOf(move, slice) {
  const under = (key) => Object.hasOwn(slice?.[key] ?? {}, move.id);
  if (under("blocked")) return ["refused", "blocked"];
  if (under("requires_human_authorization")) return ["escalated", "needs a yes"];
  if (under("depends")) return ["neutral", "arguments decide"];
  const crossings = Object.entries(slice?.bridges ?? {}).flatMap(([context, states]) =>
    [states].flat().map((state) => `${context}/${state}`));
  return [slice?.can_fire, crossings].flat().includes(move.id) ? ["allowed", "can fire"] : [];
}

function moveRow(move, call) {
  const chosen = move.id === call.move;
  const [tone, words] = chosen ? [call.standing, "this call"] : prospectOf(move, call.slice);
  const term = (id, text, title = "") => {
    const broken = chosen && !call.legal && call.blockers.some(({ rule }) => rule === id);
    return html("span", { class: broken ? "refused" : "", title }, broken && "✕ ", text);
  };
  return html("div", { class: `move ${tone ?? ""} ${chosen ? "chosen" : ""}` },
    html("p", { class: "spread" },
      html("span", {}, html("b", {}, move.id), html("small", {}, move.label || move.tools.join(", "))),
      html("span", { class: words ? "tag" : "" }, words)),
    html("p", { class: "terms" },
      move.when && html("span", {}, `when ${move.when}`),
      move.needs.map((id) => term(id, `needs ${id}`)),
      move.checks.map(({ id, text }) => term(id, id, text)),
      move.confirmed && html("span", {}, "the user's yes"),
      move.locked && html("span", {}, "approval"),
      move.owes.map((id) => html("span", {}, `then ${id}`))));
}

function drawMap(call) {
  const { context, state } = positionOf(call);
  const startsHere = (move) => state === null || (move.from?.includes(state) ?? true);
  const moves = context.moves.filter(startsHere);
  const shown = moves.slice(0, MAX_MOVES);
  const chosen = report.contexts.flatMap((context) => context.moves).find(({ id }) => id === call.move);
  if (chosen && !shown.some(({ id }) => id === chosen.id)) shown.unshift(chosen);
  fill("position", call.slice?.at && `at ${call.slice.at}`);
  fill("map",
    context.states.length && stateDiagram(context, state, call),
    shown.length ? shown.map((move) => moveRow(move, call)) : quiet("No move starts here."),
    moves.length > MAX_MOVES && quiet(`${counted(moves.length - MAX_MOVES, "more move")} not listed.`));
}
