// What a person can do about a request. Only a yes takes one click: the rest open a form.

import { element, outside, show } from "./dom.js";

const LONGEST_MESSAGE = 300;

// `send(path, body)` delivers it, and reports how that went.
export function actions(request, send) {
  const { may } = request;
  if (may.settle) return settling(send);
  if (!may.approve && !may.reject) return null;

  const area = element("div", {});
  const remember = element("input", { type: "checkbox" });
  const approve = () => send("answer", { type: "approve", remember: remember.checked });
  const opener = (text, tone, makeForm) => {
    const opens = button(text, tone, () => {
      show(area, makeForm(request, send, () => (show(area, choices), opens.focus())));
      area.querySelector("input:enabled, textarea:enabled")?.focus();
      area.scrollIntoView({ block: "nearest" });
    });
    return opens;
  };
  const choices = element("div", { class: "buttons" },
    may.approve && button("Approve", "primary", approve),
    may.edit && request.fields.length > 0 && opener("Edit", "", editing),
    may.reject && opener(may.approve ? "Reject" : "Reject after all", "bad", rejecting),
    may.remember && element("label", { class: "choice" },
      remember, element("span", {}, "Remember my yes ", outside(request.remembered ?? "")),
    ),
  );
  show(area, choices);
  return area;
}

export function button(text, tone, act) {
  // The second click of a double click could land on whatever has taken this button's place.
  const click = (event) => event.detail > 1 || act();
  return element("button", { type: "button", class: tone, click }, text);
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
const messageBox = () => element("input", { maxlength: LONGEST_MESSAGE });

function rejecting(request, send, cancel) {
  const message = messageBox();
  const submit = () => send("answer", { type: "reject", message: message.value });
  const field = labelled("Why not? The agent reads this.", message);
  return form(field, "Confirm rejection", "primary bad", submit, cancel);
}

function editing(request, send, cancel) {
  const boxes = request.fields.map(({ name, text, kind, is_masked }) => {
    const isLong = kind === "json" || /[\r\n]/.test(text) || text.length > 80;
    const box = element(isLong ? "textarea" : "input", { disabled: is_masked, dir: "auto" });
    box.value = text;
    return { name, box, before: box.value }; // a box changes line endings, which is no edit
  });
  const submit = () => {
    const changed = boxes.filter(({ box, before }) => box.value !== before);
    const typed = Object.fromEntries(changed.map(({ name, box }) => [name, box.value]));
    send("answer", { type: "edit", typed });
  };
  const fields = [
    boxes.map(({ name, box }) => labelled(outside(name), box)),
    element("p", { class: "origin" }, "An edit is judged anew. It is your yes, and drops any other."),
  ];
  return form(fields, "Approve as edited", "primary", submit, cancel);
}

function settling(send) {
  const radio = () => element("input", { type: "radio", name: "ran", required: true });
  const [ran, note] = [radio(), messageBox()];
  const fields = [
    element("label", { class: "choice" }, ran, "It ran"),
    element("label", { class: "choice" }, radio(), "It did not run, so give back its budgets"),
    labelled("What you found. Settling cannot be undone.", note),
  ];
  return form(fields, "Settle", "primary", () => send("settle", { ran: ran.checked, note: note.value }));
}
