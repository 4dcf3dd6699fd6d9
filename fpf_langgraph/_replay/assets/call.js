// The call on view: its verdict, the values behind that, and what people made of it.

const FATES = {
  ran: "It ran.",
  failed: "It ran, and failed.",
  replayed: "It had run before, and its stored result was reused.",
  unknown: "Whether it took effect is not known.",
};

function drawTimeline() {
  const { run } = view;
  const matching = found.calls.get(run) ?? [];
  const chip = (call, number) =>
    html("button", { id: `call-${number}`, class: `${lookOf(call).tone} ${matching.includes(number) ? "match" : ""}`, title: lookOf(call).words, "aria-current": number === view.call, onclick: () => openCall(number) },
      `${lookOf(call).mark} ${call.tool}`);
  fill("where",
    run.calls.length ? `Run ${run.number}, call ${view.call}` : `Run ${run.number}`,
    html("small", {}, counted(run.calls.length, "call")));
  fill("timeline", run.calls.map(chip));
  reveal(byId(`call-${view.call}`));
  drawMatch(matching.includes(view.call));
  byId("previous").disabled = view.call === 0;
  byId("next").disabled = view.call >= run.calls.length - 1;
  byId("next-stop").disabled = !isFiltered() && !report.rules.length;
  fill("stop", isFiltered() ? "match" : "refusal");
}

// The match may be deep in a long result, so it is also shown above the verdict.
function drawMatch(isAMatch) {
  const hit = found.pattern && (isAMatch
    ? textsOf(view.run.calls[view.call]).find(({ text }) => found.pattern.test(text))
    : found.said.get(view.run));
  byId("match").hidden = !hit;
  if (!hit) return;
  const { index, 0: { length } } = found.pattern.exec(hit.text);
  const [start, end] = [Math.max(0, index - 40), index + length + 60];
  fill("match",
    html("small", {}, `In ${hit.place ?? (hit.who ? `the ${hit.who}'s message` : "the run's name")}: `),
    html("bdi", {}, start && "…", marked(hit.text.slice(start, end)), end < hit.text.length && "…"));
}

function fateOf(call) {
  if (call.mode === "replay" && call.status === "unknown" && !call.result) return "No result was recorded.";
  if (!call.legal && call.status === "ran") return "It ran all the same: no guard stopped it.";
  return FATES[call.status] ?? (call.review === "waiting" ? "It has not run." : "It did not run.");
}

const valueList = (entries) =>
  html("dl", { class: "values" }, entries.map(({ name, text, from = [] }) =>
    html("div", {},
      html("dt", {},
        html("code", {}, html("bdi", {}, marked(name))),
        from.map((number) => linkTo(number, {}, `from call ${number}, ${view.run.calls[number].tool}`))),
      html("dd", {}, html("pre", {}, isolated(text))))));

function blockerOf({ rule, message, cites, values }) {
  const words = withoutPrefix(message, rule);
  return html("div", { class: "blocker" },
    html("p", {}, words !== message && html("code", {}, `${rule}: `), html("bdi", {}, isolated(words))),
    cites.map((passage) => html("blockquote", { class: "prose" }, html("small", {}, "The policy says: "), marked(passage))),
    values.length && valueList(values));
}

function eventOf({ what, who, when, is_dropped: isDropped }) {
  const time = new Date(when);
  const link = { "not counted": ": the answer of ", remembered: " from an earlier yes by " }[what] ?? " by ";
  const words = [capitalized(what), who && [link, html("bdi", {}, marked(who))]];
  return html("li", {},
    html("span", {}, isDropped ? [html("s", {}, words), " (no longer counts)"] : words),
    html("time", { datetime: when }, isNaN(time) ? when : `${time.toISOString().slice(0, 19).replace("T", " ")} UTC`));
}

const resultOf = ({ text, isJson }) =>
  html("pre", { class: isJson ? "result" : "result prose", tabindex: 0 }, (isJson ? isolated : marked)(text));

function drawDecision(call) {
  const { tone, words } = lookOf(call);
  const part = (title, node) => [html("h3", {}, title), node];
  const sentence = (title, text) => text && part(title, html("blockquote", { class: "prose" }, marked(text)));
  const { result, said } = call;
  const events = [...call.events, ...call.remembered.map((vote) => ({ what: "remembered", ...vote }))];
  const version = ({ tool, args, by }, number) =>
    part([number ? ["As edited", by && [" by ", html("bdi", {}, by)]] : "As first proposed", `: ${tool}`], valueList(args));
  fill("decision",
    html("h2", { class: "spread" },
      html("code", {}, call.tool),
      html("small", {}, present([call.isLookup && "the guard's lookup", call.actor && `for ${call.actor}`, `step ${call.step}`]).join(" · "))),
    html("div", { class: `verdict ${tone}` },
      html("p", { class: "spread" }, html("strong", {}, words), html("code", {}, call.outcome)),
      call.blockers.map(blockerOf),
      call.warnings.map((warning) => html("p", {}, "Warning: ", isolated(warning))),
      call.alternatives.length && html("p", {}, `Alternatives: ${call.alternatives.join(", ")}`),
      events.length && html("ol", { class: "events" }, events.map(eventOf)),
      call.leftOpen.map(({ text }) => html("p", { class: "owing prose" }, "Left open: ", text)),
      call.isForewarned && quiet("Forewarned: the guard would have ruled this out with an earlier result."),
      call.isBackground && quiet("The conversation would go on while it is reviewed."),
      call.isUnfetched && quiet("In a graph the guard would fetch first, so the verdict may differ."),
      quiet(fateOf(call))),
    call.args.length && part("Arguments", valueList(call.args)),
    call.versions.map(version).reverse(),
    sentence("The model would be told with the result", said.notes),
    sentence("The user would be told", said.receipt),
    result?.text && part("Result", resultOf(result)),
    said.redacted && part("What the model would see of it", resultOf(said.redacted)));
  for (const box of byId("decision").querySelectorAll("pre")) reveal(box.querySelector("mark"), box.clientHeight / 2);
}

function drawSlice({ slice }) {
  const lines = Object.entries(slice ?? {}).map(([key, value]) => `${key}: ${JSON.stringify(value, null, 1).replace(/\n */g, " ")}`);
  fill("slice", slice ? html("pre", { tabindex: 0 }, isolated(lines.join("\n"))) : quiet("It was not recorded."));
}

// The whole run, with its calls in their places.

function speechOf({ who, text, owes }) {
  return who === "system"
    ? html("details", {}, html("summary", {}, "System prompt"), html("p", { class: "prose" }, text))
    : html("div", { class: who }, html("small", {}, who), html("p", { class: "prose" }, marked(text)),
      owes && html("small", { class: "owing" }, "A call is owed, so the guard would send this back."));
}

function callLineOf(number) {
  const call = view.run.calls[number];
  const { mark, tone } = lookOf(call);
  const args = call.args.map(({ name, text }) => `${name}: ${text.slice(0, 80)}`).join(", ");
  return linkTo(number, { id: `line-${number}`, class: `line ${tone}`, "aria-current": number === view.call },
    html("b", {}, `${mark} ${number} ${call.tool} `), isolated(args.replace(/\s+/g, " ")));
}

function drawConversation() {
  const list = byId("conversation");
  const { conversation, number } = view.run;
  const scrolled = list.dataset.run === String(number) ? list.scrollTop : 0;
  fill("conversation",
    conversation.map((entry) => (entry.who ? speechOf(entry) : callLineOf(entry.call))),
    !conversation.some(({ who }) => who) && quiet("The file does not hold what was said."));
  list.dataset.run = number;
  list.scrollTop = scrolled;
  const onlySaid = found.said.has(view.run) && !found.calls.get(view.run).includes(view.call);
  reveal((onlySaid && list.querySelector(".prose mark")) || byId(`line-${view.call}`), 80);
}

// The evidence held at the call on view, and its age at the calls around it.

const AGE_COLUMNS = 12;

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
    html("li", {},
      html("code", {}, isolated(name)),
      html("span", { class: "ages" }, columns.map(cell(name))),
      html("span", { class: `life ${held(call, name)?.freshness ?? "neutral"}` }, lifeOf(held(call, name), call))));
  fill("evidence",
    rows.length ? html("ul", { class: "records", tabindex: 0 }, rows) : quiet("None is held."),
    omitted && quiet(`${counted(omitted, "older record")} not shown.`));
}
