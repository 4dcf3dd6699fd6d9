// What the reader is looking at. It is all in the address, so Back works and a link can be shared.

const FILTERS = ["rule", "review", "tool", "q"];
const view = { run: null, call: 0, rule: "", review: "", tool: "", q: "", missing: "" };

const lowered = new WeakMap();

// Whether a call, or something said, holds the text that is being searched for.
function mentions(item) {
  if (item.who === "system") return false; // it is the same in every run
  if (!lowered.has(item)) {
    const texts = item.who
      ? [item.text]
      : [item.tool, item.args.map(({ name, text }) => `${name}: ${text}`), item.result?.text,
         item.blockers.map(({ message }) => message), item.events.map(({ who }) => who)];
    lowered.set(item, present(texts).join("\n").toLowerCase());
  }
  return lowered.get(item).includes(view.q.toLowerCase());
}

const filtersCalls = () => Boolean(view.rule || view.review || view.tool);
const isFiltered = () => filtersCalls() || Boolean(view.q);
const passes = (call) =>
  (!view.rule || call.rules.includes(view.rule)) &&
  (!view.review || call.review === view.review) &&
  (!view.tool || call.tool === view.tool);

// The numbers of the calls that N and P stop at: those that match or, with no filter, the refusals.
function stopsIn(run) {
  const where = (test) => run.calls.flatMap((call, number) => (test(call) ? [number] : []));
  if (!isFiltered()) return where((call) => !call.legal);
  const hits = where((call) => passes(call) && mentions(call));
  if (hits.length || !isSaidIn(run)) return hits;
  if (filtersCalls()) return where(passes);
  const said = run.conversation.findIndex((entry) => entry.who && mentions(entry));
  const next = run.conversation.slice(Math.max(0, said)).find((entry) => !entry.who);
  return [next?.call ?? Math.max(0, run.calls.length - 1)];
}

const isSaidIn = (run) =>
  run.name.toLowerCase().includes(view.q.toLowerCase()) ||
  run.conversation.some((entry) => entry.who && mentions(entry));
const listedRuns = () => report.runs.filter((run) => !isFiltered() || stopsIn(run).length);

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
  for (const name of FILTERS) view[name] = link.get(name) ?? "";
  const [runNumber, callNumber] = [link.get("run"), link.get("call")];
  const named = report.runs.find((run) => String(run.number) === runNumber);
  const listed = listedRuns();
  const run = named ?? listed.find((run) => stopsIn(run).length) ?? listed[0] ?? null;
  const hasCall = named && /^\d+$/.test(callNumber) && Number(callNumber) < named.calls.length;
  const call = hasCall ? Number(callNumber) : ((run && stopsIn(run)[0]) ?? 0);
  let missing = "";
  if (runNumber !== null && !named) missing = `This report has no run ${runNumber}.`;
  else if (named && callNumber !== null && !hasCall) {
    missing = `Run ${runNumber} has no call ${callNumber}: it has ${counted(run.calls.length, "call")}, numbered from 0.`;
  }
  Object.assign(view, { run, call, missing });
  draw();
}

function setFilters(changes, options) {
  Object.assign(view, changes);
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

// A real link, so that it can be copied or opened in another tab.
const linkTo = (call, attributes, ...children) =>
  html("a", { href: addressOf(view.run, call), ...attributes }, children);
