// Draws the page from the view, and lets keys and controls change the view.

const KEYS = {
  arrowleft: () => stepCall(-1),
  arrowright: () => stepCall(1),
  j: () => stepRun(1),
  k: () => stepRun(-1),
  n: () => stepStop(1),
  p: () => stepStop(-1),
  "/": () => {
    byId("q").focus();
    byId("q").select();
  },
};

function draw() {
  const focused = document.activeElement?.id;
  const call = view.run?.calls[view.call];
  fill("missing", view.missing);
  byId("missing").hidden = !view.missing;
  byId("nothing").hidden = Boolean(view.run);
  document.querySelector("main").hidden = !view.run;
  for (const card of document.querySelectorAll(".of-a-call")) card.hidden = !call;
  for (const panel of [drawSearch, drawRules, drawReviews, drawRuns]) panel();
  if (call) for (const panel of [drawDecision, drawSlice, drawMap, drawEvidence]) panel(call);
  if (view.run) for (const panel of [drawTimeline, drawConversation]) panel();
  if (focused) byId(focused)?.focus({ preventScroll: true }); // it was drawn anew
}

for (const [id, key] of [["previous", "arrowleft"], ["next", "arrowright"], ["next-stop", "n"]]) {
  byId(id).onclick = () => {
    KEYS[key]();
    showTheVerdict();
  };
}
byId("tool").onchange = ({ target }) => setFilters({ tool: target.value });
// One search is one step back, however many letters it has.
byId("q").oninput = ({ target }) => setFilters({ q: target.value.trim() }, { replace: Boolean(view.q) });
// Leaving the box gives the keys back to the page, and keeps the search.
byId("q").onkeydown = (event) => {
  if (!["Enter", "Escape"].includes(event.key) || event.isComposing) return;
  event.preventDefault();
  event.target.blur();
  if (view.run) showTheVerdict();
};
byId("clear").onclick = () => setFilters(Object.fromEntries(FILTERS.map((name) => [name, ""])));
addEventListener("popstate", readAddress);
addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  const isTyping = event.target.matches("input");
  if (!action || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});

drawHeader();
readAddress();
if (location.hash && view.run && !view.missing) showTheVerdict();
