// The whole run, with its calls in their places.

function speechOf({ who, text }) {
  return who === "system"
    ? html("details", {}, html("summary", {}, "System prompt"), html("p", { class: "prose" }, text))
    : html("div", { class: who }, html("small", {}, who), html("p", { class: "prose" }, marked(text)));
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
  const onlySaid = view.q && !(view.run.calls[view.call] && mentions(view.run.calls[view.call]));
  reveal((onlySaid && list.querySelector(".prose mark")) || byId(`line-${view.call}`), 80);
}
