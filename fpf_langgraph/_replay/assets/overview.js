// The totals, the filters and the list of runs.

const STANDINGS = {
  allowed: { mark: "✓", tone: "allowed", words: "Allowed" },
  escalated: { mark: "?", tone: "escalated", words: "Needs a person's yes" },
  refused: { mark: "✕", tone: "refused", words: "Refused" },
};
const REVIEWS = {
  approved: { mark: "✓✓", tone: "reviewed", words: "Approved" },
  edited: { mark: "✎", tone: "reviewed", words: "Edited, then approved" },
  answered: { mark: "↩", tone: "reviewed", words: "Answered" },
  rejected: { mark: "⊘", tone: "refused", words: "Rejected" },
  expired: { mark: "◷", tone: "neutral", words: "Expired" },
  withdrawn: { mark: "–", tone: "neutral", words: "Withdrawn" },
  waiting: { mark: "…", tone: "escalated", words: "Waiting for an answer" },
  remembered: { mark: "↻", tone: "reviewed", words: "Covered by a remembered yes" },
};

const lookName = (call) => call.review ?? (call.isRemembered ? "remembered" : null);
// A yes does not settle a call that the map then refused.
const lookOf = (call) => (call.status !== "refused" && REVIEWS[lookName(call)]) || STANDINGS[call.standing];

function drawHeader() {
  document.title = `fpf replay: ${report.title}`;
  fill("title", report.title);
  fill("source", report.source);
  const withCode = (note) =>
    note.split("`").map((piece, index) => (index % 2 ? html("code", {}, piece) : isolated(piece)));
  fill("notes", report.notes.map((note) => html("p", { class: "note" }, withCode(note))));
  const labels = { runs: "Runs", calls: "Calls", allowed: "Allowed", escalated: "Need a yes", refused: "Refused" };
  const tile = ([key, label]) =>
    html("div", { class: key in STANDINGS ? key : "neutral" },
      html("dt", {}, label),
      html("dd", {}, (report.totals[key] ?? 0).toLocaleString("en")));
  fill("totals", Object.entries(labels).map(tile));
}

const TOOLS = [...new Set(report.runs.flatMap((run) => run.calls.map(({ tool }) => tool)))].sort();

function drawSearch() {
  const tools = TOOLS.includes(view.tool) ? TOOLS : present([TOOLS, view.tool]);
  fill("tool", html("option", { value: "" }, "Any tool"), tools.map((tool) => html("option", { value: tool }, tool)));
  byId("tool").value = view.tool;
  if (byId("q").value.trim() !== view.q) byId("q").value = view.q;
  byId("clear").hidden = !isFiltered();
  const calls = [...found.calls.values()].flat().length;
  const onlySaid = [...found.said.keys()].filter((run) => !found.calls.get(run).length).length;
  const elsewhere = report.totals.runs - report.runs.length;
  fill("matches", isFiltered() && present([
    `${counted(calls, "call")} in ${counted(found.calls.size - onlySaid, "run")}.`,
    onlySaid && `In ${counted(onlySaid, calls ? "other run" : "run")}, only a message or the name matches.`,
    elsewhere && `Not searched: ${counted(elsewhere, "run")} that this page had no room for.`,
  ]).join(" "));
}

function drawRules() {
  const rows = (tallies, filter) => tallies.map(({ name, message, calls, runs }, index) =>
    html("button", { id: `${filter}-${index}`, "aria-pressed": view[filter] === name, title: message, onclick: () => toggle(filter, name) },
      html("span", { class: "spread" },
        html("code", {}, name),
        html("span", { class: "quiet" }, `${calls} in ${counted(runs, "run")}`)),
      html("span", { class: "bar", style: `width: ${(100 * calls) / tallies[0].calls}%` }),
      html("small", { dir: "auto" }, withoutPrefix(message, name))));
  fill("rules", report.rules.length ? rows(report.rules, "rule") : quiet("Nothing was refused."));
  fill("owed", rows(report.leftOpen, "owed"));
  byId("owed").parentNode.hidden = !report.leftOpen.length;
}

function drawReviews() {
  const row = ([ending, calls]) =>
    html("button", { id: `review-${ending}`, "aria-pressed": view.review === ending, onclick: () => toggle("review", ending) },
      html("span", { class: "spread" },
        html("span", {}, `${REVIEWS[ending].mark} ${capitalized(ending)}`),
        html("span", { class: "quiet" }, counted(calls, "call"))));
  fill("reviews", Object.entries(report.reviews).map(row));
  fill("remembered", report.remembered && row(["remembered", report.remembered]));
  for (const list of ["reviews", "remembered"]) byId(list).parentNode.hidden = !byId(list).children.length;
}

function drawRuns() {
  const list = byId("runs");
  if (list.dataset.key !== found.key) drawListedRuns();
  list.dataset.key = found.key;
  list.querySelector("[aria-pressed=true]")?.setAttribute("aria-pressed", false);
  byId(`run-${view.run?.number}`)?.setAttribute("aria-pressed", true);
  reveal(byId(`run-${view.run?.number}`));
}

function drawListedRuns() {
  const row = (run) => {
    const matching = found.calls.get(run)?.length;
    const refused = run.calls.filter((call) => !call.legal).length;
    const onclick = () => {
      openRun(run);
      showTheVerdict();
    };
    return html("button", { id: `run-${run.number}`, "aria-pressed": false, onclick },
      html("span", { class: "spread" },
        html("span", {}, `Run ${run.number} `, html("span", { class: "quiet" }, isolated(run.name))),
        refused ? html("span", { class: "tag refused" }, `${refused} refused`) : html("small", {}, !run.calls.length && "no call")),
      html("span", { class: "strip" }, run.calls.map((call) => html("i", { class: lookOf(call).tone }))),
      matching && html("small", {}, `${counted(matching, "call")} ${matching === 1 ? "matches" : "match"}`));
  };
  const listed = listedRuns();
  fill("runs-title", "Runs", isFiltered() && html("small", {}, `${listed.length} of ${report.runs.length} match`));
  fill("runs", listed.length ? listed.map(row) : quiet("No run on this page matches."));
}
