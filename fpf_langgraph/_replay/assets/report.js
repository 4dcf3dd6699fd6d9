// Data reaches the page only as text nodes and attribute values, never as markup.
const report = JSON.parse(document.getElementById("data").textContent);

const MAX_STATES = 8;
const MAX_MOVES = 30;
const AGE_COLUMNS = 12;
const VERDICTS = {
  allowed: { mark: "✓", words: "Allowed" },
  escalated: { mark: "?", words: "Needs a person's yes" },
  refused: { mark: "✕", words: "Refused" },
};
const FATES = {
  ran: "It ran.",
  failed: "It ran, and failed.",
  refused: "It did not run.",
  rejected: "A person said no.",
  asked: "It was still waiting for a person.",
  replayed: "It had run before, and its stored result was reused.",
  unknown: "Whether it took effect is not known.",
};

// What the reader is looking at. With a rule chosen, only the runs that broke it are listed.
const view = { run: null, call: 0, rule: null };

const byId = (id) => document.getElementById(id);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const verdictOf = (call) =>
  !call.legal ? "refused" : call.outcome === "escalate" ? "escalated" : "allowed";
const present = (children) => children.flat(Infinity).filter(Boolean);
const fill = (id, ...children) => byId(id).replaceChildren(...present(children));
const quiet = (text) => html("p", { class: "quiet" }, text);
const withoutPrefix = (message, rule) =>
  message.startsWith(`${rule}: `) ? message.slice(rule.length + 2) : message;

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

// Moving about

const isRefusal = (call) => (view.rule === null ? !call.legal : call.rules.includes(view.rule));
const listedRuns = () =>
  view.rule === null ? report.runs : report.runs.filter((run) => run.calls.some(isRefusal));

function go(run, call) {
  if (!run?.calls[call]) return;
  Object.assign(view, { run, call });
  history.replaceState(null, "", `#run=${run.number}&call=${call}`);
  draw();
}

function openRun(run) {
  if (run) go(run, Math.max(0, run.calls.findIndex(isRefusal)));
}

function refusal(direction) {
  const all = report.runs.flatMap((run) =>
    run.calls.flatMap((call, number) => (isRefusal(call) ? [[run, number]] : [])),
  );
  if (direction < 0) all.reverse();
  const ahead = ([run, call]) => direction * (run.number - view.run.number || call - view.call) > 0;
  return all.find(ahead) ?? all[0] ?? [];
}

function chooseRule(name) {
  view.rule = view.rule === name ? null : name;
  if (view.rule !== null) openRun(listedRuns()[0]);
  draw();
}

function followLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  const run = report.runs.find((run) => String(run.number) === link.get("run"));
  if (run) go(run, Number(link.get("call")));
}

const neighbour = (offset) => listedRuns()[listedRuns().indexOf(view.run) + offset];
const KEYS = {
  arrowleft: () => go(view.run, view.call - 1),
  arrowright: () => go(view.run, view.call + 1),
  j: () => openRun(neighbour(1)),
  k: () => openRun(neighbour(-1)),
  n: () => go(...refusal(1)),
  p: () => go(...refusal(-1)),
};

// The overview

function drawHeader() {
  document.title = `fpf replay: ${report.title}`;
  fill("title", report.title);
  fill("source", report.source);
  fill("notes", report.notes.map((note) => html("p", { class: "note" }, note)));
  const labels = { runs: "Runs", calls: "Calls", allowed: "Allowed", escalated: "Need a yes", refused: "Refused" };
  const tile = ([key, label]) =>
    html("div", { class: key in VERDICTS ? key : "neutral" },
      html("dt", {}, label),
      html("dd", {}, (report.totals[key] ?? 0).toLocaleString("en")));
  fill("totals", Object.entries(labels).map(tile));
}

function drawRules() {
  const row = ({ name, message, calls, runs }, index) =>
    html("button", { id: `rule-${index}`, "aria-pressed": view.rule === name, title: message, onclick: () => chooseRule(name) },
      html("span", { class: "spread" },
        html("code", {}, name),
        html("span", { class: "quiet" }, `${calls} in ${counted(runs, "run")}`)),
      html("span", { class: "bar", style: `width: ${(100 * calls) / report.rules[0].calls}%` }),
      html("small", {}, withoutPrefix(message, name)));
  fill("rules", report.rules.length ? report.rules.map(row) : quiet("Nothing was refused."));
}

function drawRuns() {
  const row = (run) => {
    const refused = run.calls.filter((call) => !call.legal).length;
    return html("button", { id: `run-${run.number}`, "aria-pressed": run === view.run, onclick: () => openRun(run) },
      html("span", { class: "spread" },
        html("span", {}, `Run ${run.number} `, html("span", { class: "quiet" }, run.name)),
        html("span", { class: refused ? "tag refused" : "" }, refused && `${refused} refused`)),
      html("span", { class: "strip" }, run.calls.map((call) => html("i", { class: verdictOf(call) }))));
  };
  fill("runs-title", "Runs", view.rule !== null && html("small", {}, `refused by ${view.rule}`));
  fill("runs", listedRuns().map(row));
  reveal(byId(`run-${view.run?.number}`));
}

// Scrolls the node's own list and not the page, as scrollIntoView would.
function reveal(node) {
  if (!node) return;
  const list = node.parentNode;
  const lowest = node.offsetTop + node.offsetHeight - list.clientHeight;
  list.scrollTop = Math.min(node.offsetTop, Math.max(list.scrollTop, lowest));
}

// One call

function drawTimeline() {
  const { run } = view;
  const chip = (call, number) =>
    html("button", { id: `call-${number}`, class: verdictOf(call), "aria-current": number === view.call, onclick: () => go(run, number) },
      `${VERDICTS[verdictOf(call)].mark} ${call.tool}`);
  fill("where", `Run ${run.number}, call ${view.call}`, html("small", {}, counted(run.calls.length, "call")));
  fill("timeline", run.calls.map(chip));
  reveal(byId(`call-${view.call}`));
  byId("previous").disabled = view.call === 0;
  byId("next").disabled = view.call === run.calls.length - 1;
  byId("next-refusal").disabled = !report.rules.length;
}

function fateOf(call) {
  if (call.mode === "replay" && call.result === null) return "The transcript holds no result.";
  const fate = !call.legal && call.status === "ran" ? "It ran all the same: no guard stopped it." : FATES[call.status];
  return call.approver?.id ? `${fate} Answered by ${call.approver.id}.` : fate;
}

function drawDecision(call) {
  const verdict = verdictOf(call);
  const blocker = ({ rule, message }) =>
    message.startsWith(`${rule}: `)
      ? html("p", {}, html("code", {}, `${rule}: `), withoutPrefix(message, rule))
      : html("p", {}, message);
  const speech = ([who, text]) => html("p", { class: who }, html("small", {}, who), text);
  const part = (title, node) => [html("h3", {}, title), node];
  fill("decision",
    html("h2", { class: "spread" }, html("code", {}, call.tool), html("small", {}, `step ${call.step}`)),
    html("div", { class: `verdict ${verdict}` },
      html("p", { class: "spread" },
        html("strong", {}, VERDICTS[verdict].words),
        html("code", { class: "tag" }, call.outcome)),
      call.blockers.map(blocker),
      call.warnings.map((warning) => html("p", {}, `Warning: ${warning}`)),
      call.alternatives.length && html("p", {}, `Alternatives: ${call.alternatives.join(", ")}`),
      quiet(fateOf(call))),
    call.dialogue.length && part("Said before the call", html("div", { class: "dialogue" }, call.dialogue.map(speech))),
    call.args && part("Arguments", html("pre", {}, call.args)),
    call.result && part("Result", html("pre", {}, call.result)));
  const dialogue = byId("decision").querySelector(".dialogue");
  dialogue?.scrollTo(0, dialogue.scrollHeight);
}

function drawSlice({ slice }) {
  const lines = Object.entries(slice ?? {}).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  fill("slice", slice ? html("pre", {}, lines.join("\n")) : quiet("It was not recorded."));
}

// The map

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
    return svg("g", { class: `edge ${taken ? verdictOf(call) : "neutral"}` },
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

function standingOf(move, slice) {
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
  const [tone, words] = chosen ? [verdictOf(call), "this call"] : standingOf(move, call.slice);
  const term = (id, text, title = "") => {
    const broken = chosen && !call.legal && call.blockers.some(({ rule }) => rule === id);
    return html("span", { class: broken ? "refused" : "", title }, broken && "✕ ", text);
  };
  return html("div", { class: `move ${tone ?? ""} ${chosen ? "chosen" : ""}` },
    html("p", { class: "spread" },
      html("span", {}, html("b", {}, move.id), html("small", {}, move.label || move.tools.join(", "))),
      html("span", { class: words ? "tag" : "" }, words)),
    html("p", { class: "terms" },
      move.needs.map((id) => term(id, `needs ${id}`)),
      move.checks.map(({ id, text }) => term(id, id, text)),
      move.locked && html("span", {}, "approval")));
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

// Evidence

function lifeOf(record, call) {
  if (!record) return "no longer held";
  if (record.freshness !== "current") return record.freshness;
  const minutes = (record.staleAt - Date.parse(call.time) / 1000) / 60;
  const time = minutes < 120 ? `${Math.ceil(minutes)} min` : `${Math.round(minutes / 60)} h`;
  const left = present([
    record.stepsLeft !== null && counted(record.stepsLeft, "step"),
    record.staleAt !== null && time,
  ]);
  return left.length ? `${left.join(", ")} left` : "does not age";
}

function drawEvidence(call) {
  if (!call.evidence) return fill("evidence", quiet("It was not recorded."));
  const { calls } = view.run;
  const first = Math.max(0, Math.min(view.call - AGE_COLUMNS + 3, calls.length - AGE_COLUMNS));
  const columns = calls.slice(first, first + AGE_COLUMNS);
  const sofar = calls.slice(first, view.call + 1).reverse();
  const names = new Set(sofar.flatMap(({ evidence }) => (evidence ?? []).map(({ name }) => name)));
  const held = ({ evidence }, name) => evidence?.find((record) => record.name === name);
  const cell = (name) => (column, offset) => {
    const record = held(column, name);
    const when = ["", "now", "later"][Math.sign(first + offset - view.call) + 1];
    const title = `call ${first + offset}: ${record ? `${record.freshness}, age ${record.age}` : "not held"}`;
    const age = record && (record.age > 99 ? "…" : String(record.age));
    return html("i", { class: `${record?.freshness ?? "neutral"} ${when}`, title }, age);
  };
  // A record missing from a list that was cut short may still be held.
  const omitted = call.recordsLeftOut;
  const rows = [...names].filter((name) => !omitted || held(call, name)).map((name) =>
    html("tr", {},
      html("th", { scope: "row" }, html("code", {}, name)),
      html("td", {}, html("span", { class: "ages" }, columns.map(cell(name)))),
      html("td", { class: held(call, name)?.freshness ?? "neutral" }, lifeOf(held(call, name), call))));
  fill("evidence",
    rows.length ? html("div", { class: "records" }, html("table", {}, rows)) : quiet("None is held."),
    omitted && quiet(`${counted(omitted, "older record")} not shown.`));
}

function draw() {
  const focused = document.activeElement?.id;
  drawRules();
  drawRuns();
  if (view.run) {
    drawTimeline();
    for (const panel of [drawDecision, drawSlice, drawMap, drawEvidence]) panel(view.run.calls[view.call]);
  }
  if (focused) byId(focused)?.focus({ preventScroll: true }); // its button was drawn anew
}

drawHeader();
if (report.runs.length) {
  byId("previous").onclick = KEYS.arrowleft;
  byId("next").onclick = KEYS.arrowright;
  byId("next-refusal").onclick = KEYS.n;
  addEventListener("hashchange", followLink);
  addEventListener("keydown", (event) => {
    const action = KEYS[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
  followLink();
  if (!view.run) openRun(report.runs.find((run) => run.calls.some(isRefusal)) ?? report.runs[0]);
} else {
  document.querySelector("main").hidden = true;
  byId("nothing").hidden = false;
  draw();
}
