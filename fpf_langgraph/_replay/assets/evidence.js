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
