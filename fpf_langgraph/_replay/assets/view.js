// What the reader is looking at. It is all in the address, so Back works and a link can be shared.

const FILTERS = ["rule", "owed", "review", "tool", "q"];
const view = { run: null, call: 0, rule: "", owed: "", review: "", tool: "", q: "", missing: "" };

// What the filters select. `calls` has the numbers of the matching calls of each run that matches,
// and `said` the first message that does. Working this out again for each key would stall the page.
const found = { key: null, pattern: null, calls: new Map(), said: new Map() };

const filtersCalls = () => Boolean(view.rule || view.owed || view.review || view.tool);
const isFiltered = () => filtersCalls() || Boolean(view.q);
const listedRuns = () => (isFiltered() ? [...found.calls.keys()] : report.runs);

// The texts of a call that are searched, each with where it is.
const textsOf = (call) => (call.texts ??= [
  ["the arguments", call.args.map(({ name, text }) => `${name}: ${text}`)],
  ["the result", call.result?.text],
  ["the verdict", call.blockers.map(({ message, cites }) => [message, cites])],
  ["what the guard says", [call.said.receipt, call.said.notes]],
  ["the review", [...call.events, ...call.remembered].map(({ who }) => who)],
  ["an earlier version", call.versions.map(({ args }) => args.map(({ name, text }) => `${name}: ${text}`))],
  ["the call", [call.tool, call.actor]],
].map(([place, texts]) => ({ place, text: present([texts]).join("\n") })));

// The system prompt is left out, as it is the same in every run.
const speechIn = (run) => [
  ...run.conversation.filter(({ who }) => who && who !== "system"),
  { text: run.name },
];

// "A1" does not find "A17" if there is an "A1". Until then it does, so that typing finds things.
function patternFor(words) {
  const literal = words.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+");
  const whole = new RegExp(`(?<![a-z\\d])(${literal})(?![a-z\\d])`, "i");
  const holds = (run) => [run.calls.map(textsOf), speechIn(run)].flat(2).some(({ text }) => whole.test(text));
  return /\d/.test(words) && report.runs.some(holds) ? whole : new RegExp(`(${literal})`, "i");
}

function applyFilters() {
  const key = JSON.stringify(FILTERS.map((name) => view[name]));
  if (key === found.key) return;
  // "refund A17" is the tool, and an id.
  const [first, ...rest] = view.q.split(/\s+/);
  const named = rest.length && TOOLS.includes(first) ? first : "";
  const pattern = view.q ? patternFor(named ? rest.join(" ") : view.q) : null;
  const has = ({ text }) => pattern.test(text);
  const matches = (call) =>
    (!view.rule || call.rules.includes(view.rule)) &&
    (!view.owed || call.leftOpen.some(({ name }) => name === view.owed)) &&
    (!view.review || lookName(call) === view.review) &&
    [view.tool, named].every((tool) => !tool || call.tool === tool) &&
    (!pattern || textsOf(call).some(has));
  Object.assign(found, { key, pattern, calls: new Map(), said: new Map() });
  for (const run of isFiltered() ? report.runs : []) {
    const calls = numbersOf(run, matches);
    const said = pattern && !filtersCalls() && !named && speechIn(run).find(has);
    if (said) found.said.set(run, said);
    if (said || calls.length) found.calls.set(run, calls);
  }
}

const numbersOf = (run, test) => run.calls.flatMap((call, number) => (test(call) ? [number] : []));

// The numbers of the calls that N and P stop at: those that match or, with no filter, the refusals.
// Where only a message matches, it is the call that follows the message.
function stopsIn(run) {
  if (!isFiltered()) return numbersOf(run, (call) => !call.legal);
  const calls = found.calls.get(run) ?? [];
  if (calls.length || !found.said.has(run)) return calls;
  const next = run.conversation.slice(Math.max(0, run.conversation.indexOf(found.said.get(run)))).find(({ who }) => !who);
  return [next?.call ?? Math.max(0, run.calls.length - 1)];
}

function addressOf(run, call) {
  const link = new URLSearchParams(run ? { run: run.number } : {});
  if (run?.calls.length) link.set("call", call);
  for (const name of FILTERS) if (view[name]) link.set(name, view[name]);
  return `#${link}`;
}

function go(run, call, { replace = false } = {}) {
  const address = addressOf(run, call);
  if (address !== location.hash) history[replace ? "replaceState" : "pushState"](null, "", address);
  readAddress();
}

function readAddress() {
  const link = new URLSearchParams(location.hash.slice(1));
  for (const name of FILTERS) view[name] = (link.get(name) ?? "").trim();
  applyFilters();
  const [runNumber, callNumber] = [link.get("run"), link.get("call")];
  const named = report.runs.find((run) => String(run.number) === runNumber);
  const listed = listedRuns();
  const run = named ?? listed.find((run) => stopsIn(run).length) ?? listed[0] ?? null;
  const hasCall = named && /^\d+$/.test(callNumber) && Number(callNumber) < named.calls.length;
  const call = hasCall ? Number(callNumber) : ((run && stopsIn(run)[0]) ?? 0);
  let missing = "";
  if (runNumber !== null && !named) missing = absenceOf(runNumber);
  else if (named && callNumber !== null && !hasCall) {
    missing = `Run ${runNumber} has no call ${callNumber}: it has ${counted(run.calls.length, "call")}, numbered from 0.`;
  }
  Object.assign(view, { run, call, missing });
  draw();
}

function absenceOf(number) {
  return /^\d+$/.test(number) && Number(number) < report.totals.runs
    ? `Run ${number} is in the file, but this page was full. To see it, write the report again with --run ${number}.`
    : `The file has no run ${number}: it has ${counted(report.totals.runs, "run")}, numbered from 0.`;
}

function setFilters(changes, options) {
  Object.assign(view, changes);
  applyFilters();
  const listed = listedRuns();
  const run = listed.includes(view.run) ? view.run : listed[0];
  const stops = run ? stopsIn(run) : [];
  const stays = run === view.run && (!isFiltered() || stops.includes(view.call));
  go(run, stays ? view.call : (stops[0] ?? 0), options);
}

const toggle = (name, value) => setFilters({ [name]: view[name] === value ? "" : value });

function openRun(run) {
  if (run) go(run, stopsIn(run)[0] ?? 0);
}

function stepCall(offset) {
  if (view.run?.calls[view.call + offset]) go(view.run, view.call + offset);
}

function stepRun(offset) {
  const listed = listedRuns();
  openRun(listed[listed.indexOf(view.run) + offset]);
}

function stepStop(direction) {
  const stops = report.runs.flatMap((run) => stopsIn(run).map((call) => [run, call]));
  if (direction < 0) stops.reverse();
  const ahead = ([run, call]) => direction * (run.number - view.run.number || call - view.call) > 0;
  if (stops.length) go(...(stops.find(ahead) ?? stops[0]));
}

function openCall(call) {
  go(view.run, call);
  showTheVerdict();
}

// A real link, so that it can be copied or opened in another tab.
function linkTo(call, attributes, ...children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    openCall(call);
  };
  return html("a", { href: addressOf(view.run, call), onclick, ...attributes }, children);
}
