// The forms that write. One answers for what its reader has seen, whatever the page shows by now.

function noteChanges() {
  for (const form of document.querySelectorAll("form[data-seen]")) {
    if (!form.seen || form.closest("details:not([open])")) form.seen = form.dataset.seen;
    form.querySelector(".changed").hidden = form.seen === form.dataset.seen;
  }
}

// When an entry comes or goes, another's button slides under the pointer. That is not a click on it.
function noteMoves() {
  for (const list of document.querySelectorAll(".asks")) {
    const order = [...list.children].map((entry) => entry.id).join();
    if (list.order && list.order !== order) list.animate({ pointerEvents: ["none", "none"] }, 700);
    list.order = order;
  }
}

function complain(form, problem) {
  form.problem = problem;
  say(form.querySelector(".problem"), problem);
}

function isEdited(field) {
  if (field.options) return !field.selectedOptions[0].defaultSelected;
  return field.value !== field.defaultValue.replace(/\r\n?/g, "\n");
}

function fieldsOf(form, button) {
  const fields = Object.fromEntries(new FormData(form, button));
  for (const field of form.querySelectorAll("[data-if-edited]")) if (!isEdited(field)) delete fields[field.name];
  return form.seen ? { ...fields, seen: form.seen } : fields;
}

function objection(form, button) {
  const words = form.elements.words?.value.trim();
  if (button?.dataset.asks && !words) return `${button.textContent} needs a few words: ${button.dataset.asks.toLowerCase()}.`;
  if (words && button && "silent" in button.dataset) return `${button.textContent} passes on no words. Clear them first.`;
}

async function write(form, button) {
  complain(form, objection(form, button));
  if (form.problem) return form.elements.words.focus();
  if (button?.matches(".danger:not(.tools *)") && !confirm(`${button.textContent}?`)) return; // a tool's fold has asked
  form.isSending = true;
  form.ariaBusy = true;
  const { error, told } = await post("/act", fieldsOf(form, button));
  form.isSending = false;
  form.ariaBusy = null;
  if (error) {
    const hint = error.code === "changed" ? "Nothing was done. Look at it again" : error.hint;
    complain(form, `${error.message}.${hint ? ` ${hint}` : ""}`);
  } else {
    form.reset();
    form.closest("details")?.removeAttribute("open");
    if ("closes" in form.dataset) dialog.close();
    tell(told);
  }
  await refresh();
  if (!error || error.code === "changed") form.seen = null;
  if (error && !form.isConnected) tell(form.problem);
  noteChanges();
}

addEventListener("submit", (event) => {
  const form = event.target;
  event.preventDefault();
  if (form.matches(".writes, .writes *") && !form.isSending) write(form, event.submitter);
});

addEventListener("click", ({ target }) => {
  if (!target.matches(".changed button")) return;
  target.form.seen = null;
  noteChanges();
});

addEventListener("updated", () => {
  noteChanges();
  noteMoves();
  for (const form of document.forms) if (form.problem) complain(form, form.problem);
});
