// The call on view: its verdict, the values behind that, and what people made of it.

const FATES = {
  ran: "It ran.",
  failed: "It ran, and failed.",
  replayed: "It had run before, and its stored result was reused.",
  unknown: "Whether it took effect is not known.",
};

function drawTimeline() {
  const { run } = view;
  const chip = (call, number) =>
    html("button", { id: `call-${number}`, class: lookOf(call).tone, title: lookOf(call).words, "aria-current": number === view.call, onclick: () => go(run, number) },
      `${lookOf(call).mark} ${call.tool}`);
  fill("where",
    run.calls.length ? `Run ${run.number}, call ${view.call}` : `Run ${run.number}`,
    html("small", {}, counted(run.calls.length, "call")));
  fill("timeline", run.calls.map(chip));
  reveal(byId(`call-${view.call}`));
  byId("previous").disabled = view.call === 0;
  byId("next").disabled = view.call >= run.calls.length - 1;
  byId("next-stop").disabled = !isFiltered() && !report.rules.length;
  fill("stop", isFiltered() ? "match" : "refusal");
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
        from.map((number) => linkTo(number, { onclick: scrollToTheCall }, `from call ${number}, ${view.run.calls[number].tool}`))),
      html("dd", {}, html("pre", {}, isolated(text))))));

function blockerOf({ rule, message, values }) {
  const words = withoutPrefix(message, rule);
  return html("div", { class: "blocker" },
    html("p", {}, words !== message && html("code", {}, `${rule}: `), html("bdi", {}, isolated(words))),
    values.length && valueList(values));
}

function eventOf({ what, who, when }) {
  const time = new Date(when);
  return html("li", {},
    html("span", {}, capitalized(what), who && [what === "not counted" ? ": the answer of " : " by ", html("bdi", {}, marked(who))]),
    html("time", { datetime: when }, isNaN(time) ? when : `${time.toISOString().slice(0, 19).replace("T", " ")} UTC`));
}

function drawDecision(call) {
  const { tone, words } = lookOf(call);
  const part = (title, node) => [html("h3", {}, title), node];
  const { result, proposed } = call;
  fill("decision",
    html("h2", { class: "spread" },
      html("code", {}, call.tool),
      html("small", {}, present([call.isLookup && "the guard's lookup", call.actor && `for ${call.actor}`, `step ${call.step}`]).join(" · "))),
    html("div", { class: `verdict ${tone}` },
      html("p", { class: "spread" }, html("strong", {}, words), html("code", {}, call.outcome)),
      call.blockers.map(blockerOf),
      call.warnings.map((warning) => html("p", {}, "Warning: ", isolated(warning))),
      call.alternatives.length && html("p", {}, `Alternatives: ${call.alternatives.join(", ")}`),
      call.events.length && html("ol", { class: "events" }, call.events.map(eventOf)),
      call.isUnfetched && quiet("In a graph the guard would fetch first, so the verdict may differ."),
      quiet(fateOf(call))),
    call.args.length && part("Arguments", valueList(call.args)),
    proposed && part(`Before the edit: ${proposed.tool}`, valueList(proposed.args)),
    result?.text && part("Result",
      html("pre", { class: result.isJson ? "result" : "result prose", tabindex: 0 },
        (result.isJson ? isolated : marked)(result.text))));
}

function drawSlice({ slice }) {
  const lines = Object.entries(slice ?? {}).map(([key, value]) => `${key}: ${JSON.stringify(value, null, 1).replace(/\n */g, " ")}`);
  fill("slice", slice ? html("pre", { tabindex: 0 }, isolated(lines.join("\n"))) : quiet("It was not recorded."));
}
