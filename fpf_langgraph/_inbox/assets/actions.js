// What a person can do about a request, and what has come of it. Only a yes takes one click.

import { button, element, outside, show } from "./dom.js";

// A yes is not the end: the guard judges the call again, and its tool can fail.
const OUTCOMES = {
  running: ["The call is running.", ""],
  suspended: ["The call started, and its tool has paused.", ""],
  ran: ["The call ran.", "good"],
  failed: ["The call failed.", "bad"],
  rejected: ["It was rejected, so the call did not run.", "plain"],
  refused: ["The guard refused the call, so it did not run.", "bad"],
  overdue: ["Time ran out, so the call did not run.", "warn"],
  expired: ["Time ran out, so the call did not run.", "warn"],
  withdrawn: ["The request was withdrawn, so the call did not run.", "warn"],
  did_not_run: ["It is settled that the call did not run.", "plain"],
  unknown: ["Nobody knows whether the call ran.", "warn"],
};

// It is worked out from the request each time, so it cannot disagree with the status.
export function notice(request, failure) {
  const problem = failure ?? (request.problem && `Your answer did not count. ${request.problem}`);
  const [text, tone] = OUTCOMES[request.status] ?? progressOf(request);
  if (problem) return [[problem, request.status in OUTCOMES && text].filter(Boolean).join(" "), "bad"];
  return request.stuck && request.status in OUTCOMES ? [`${text} Its thread is stuck.`, "warn"] : [text, tone];
}

function progressOf({ status, has_answered, stuck }) {
  if (!has_answered) return ["", ""];
  if (stuck) return ["Your answer is kept, but its thread could not go on. Nothing has run.", "warn"];
  if (status === "waiting") return ["Your yes is counted. The call waits for others.", ""];
  return ["Your answer is taken. Nothing has run yet.", ""];
}

// `send(path, body)` delivers an answer. `draft` keeps what has been typed, and in which form, so
// that an answer which turns out not to count can be put right.
export function actions(request, draft, send) {
  const { may } = request;
  if (may.dismiss) return element("div", { class: "buttons" }, button("It has been seen to", "", () => send("dismiss", {})));
  if (may.settle) return settling(request, draft, send);
  if (!may.approve && !may.answer && !may.reject && !may.retry) return null;

  const area = element("div", {});
  const remember = element("input", { type: "checkbox" });
  const approve = () => send("answer", { type: "approve", remember: remember.checked });
  const openers = new Map();
  const open = (makeForm) => {
    draft.form = makeForm;
    const cancel = () => ((draft.form = null), show(area, choices), openers.get(makeForm).focus());
    show(area, makeForm(request, draft, send, cancel));
  };
  const opener = (text, tone, makeForm) => {
    openers.set(makeForm, button(text, tone, () => (open(makeForm), focusForm(area))));
    return openers.get(makeForm);
  };
  const choices = element("div", { class: "buttons" },
    may.approve && button("Approve", "primary", approve),
    may.answer && opener("Answer", "primary", answering),
    may.edit && request.fields.length > 0 && opener("Edit", "", editing),
    may.reject && opener(may.approve ? "Reject" : may.answer ? "Decline" : "Reject after all", "bad", rejecting),
    may.retry && button("Try again", "", () => send("retry", {})),
    may.retry && opener("Give up", "bad", givingUp),
    may.remember && element("label", { class: "choice" },
      remember, element("span", {}, "Remember my yes ", outside(request.remembered ?? "")),
    ),
  );
  if (openers.has(draft.form)) open(draft.form);
  else show(area, choices);
  return area;
}

export function focusForm(area) {
  const box = area.querySelector(".changed") ?? area.querySelector("form :is(input, textarea, [type=button]):enabled");
  box?.focus({ preventScroll: true });
  box?.closest("#dock").scrollIntoView({ block: "nearest" });
}

function form(fields, label, tone, submit, cancel) {
  const events = {
    submit: (event) => (event.preventDefault(), submit()),
    keydown: (event) => event.key === "Escape" && cancel && (event.stopPropagation(), cancel()),
  };
  const click = (event) => event.detail > 1 && event.preventDefault();
  return element("form", events, fields,
    element("div", { class: "buttons" },
      element("button", { class: tone, click }, label),
      cancel && button("Cancel", "", cancel),
    ),
  );
}

const labelled = (text, input) => element("label", {}, element("span", {}, text), input);

// A box for a few sentences. It never cuts them: past the limit it says so, and is not sent.
function messageBox(label, name, draft, limit, required = false) {
  const keydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    box.form.requestSubmit();
  };
  const count = element("p", { class: "origin", role: "status" });
  const input = () => {
    draft[name] = box.value;
    const over = [...box.value].length - limit;
    const complaint = over > 0 ? `That is ${over.toLocaleString()} over the limit of ${limit.toLocaleString()} characters.` : "";
    box.setCustomValidity(complaint);
    count.textContent = complaint;
  };
  const box = element("textarea", { class: "message", dir: "auto", required, keydown, input });
  box.value = draft[name] ?? "";
  input();
  return [labelled(label, box), count];
}

function rejecting(request, draft, send, cancel) {
  const field = messageBox("Why not? The agent reads this.", "message", draft, request.longest_message);
  const submit = () => send("answer", { type: "reject", message: draft.message });
  return form(field, "Confirm rejection", "primary bad", submit, cancel);
}

function answering(request, draft, send, cancel) {
  const field = messageBox(outside(request.question), "value", draft, request.longest_message, true);
  const isJson = element("input", { type: "checkbox" });
  const choice = element("label", { class: "choice" }, isJson, element("span", {}, "It is not text, but a number, true, false or other JSON"));
  const submit = () => send("answer", { type: "answer", value: draft.value, is_json: isJson.checked });
  return form([field, choice], "Send the answer", "primary", submit, cancel);
}

function editing(request, draft, send, cancel) {
  const typed = (draft.typed ??= new Map());
  const fields = request.fields.map(({ name, text, kind, is_masked }) => {
    const isLong = kind === "json" || /[\r\n]/.test(text) || text.length > 80;
    const input = () => {
      if (box.classList.toggle("changed", box.value !== before)) typed.set(name, box.value);
      else typed.delete(name);
    };
    const box = element(isLong ? "textarea" : "input", { disabled: is_masked, dir: "auto", input });
    box.value = text;
    const before = box.value; // a box changes line endings, which is no edit
    box.value = typed.get(name) ?? text;
    input();
    return labelled(outside(name), box);
  });
  const caveat = element("p", { class: "origin" }, "An edit is judged anew. It is your yes, and drops any other.");
  const submit = () => send("answer", { type: "edit", typed: Object.fromEntries(typed) });
  return form([fields, caveat], "Approve as edited", "primary", submit, cancel);
}

function givingUp(request, draft, send, cancel) {
  const caveat = element("p", {}, "The queue will leave this thread as it is, and withdraw its requests.");
  return form(caveat, "Give up on the thread", "primary bad", () => send("dismiss", {}), cancel);
}

function settling(request, draft, send) {
  const radio = () => element("input", { type: "radio", name: "ran", required: true });
  const ran = radio();
  const fields = [
    element("label", { class: "choice" }, ran, "It ran"),
    element("label", { class: "choice" }, radio(), "It did not run, so give back its budgets"),
    messageBox("What you found. Settling cannot be undone.", "note", draft, request.longest_message),
  ];
  return form(fields, "Settle", "primary", () => send("settle", { ran: ran.checked, note: draft.note }));
}
