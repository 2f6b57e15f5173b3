// Keeping the page up to date.

const view = document.getElementById("view");
const title = document.title;
const here = () => location.pathname + location.search;
let seen = { url: here(), version: document.body.dataset.version };

function retitle() {
  const count = Number(view.querySelector("header")?.dataset.asks);
  document.title = count ? `(${count}) ${title}` : title;
}

// Returns what went wrong, if it keeps showing something older.
async function showPage() {
  const url = here();
  const asked = (showPage.asked = Symbol());
  const got = await get(url, url === seen.url && seen.version);
  if (!got.content || asked !== showPage.asked) return;
  if (got.problem && view.querySelector("header")) return got.problem;
  seen = { url, version: got.version };
  update(view, got.content);
  retitle();
}

// A server that is suspended takes the request and says nothing, so silence has a deadline.
async function refresh({ onlyPanel } = {}) {
  const waiting = setTimeout(() => say(trouble, SILENT), 5000);
  try {
    const problems = await Promise.all([showPanel(), isLive && !onlyPanel && showPage()]);
    say(trouble, problems.find(Boolean));
    loadParts();
  } catch {
    say(trouble, SILENT);
  }
  clearTimeout(waiting);
}

// A tab that nobody looks at only has its title to keep up.
async function follow() {
  for (let second = 1; ; second++) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    if (!document.hidden || second % 10 === 0) await refresh();
  }
}

function search(form) {
  const filled = [...new FormData(form)].filter(([, value]) => value);
  const url = `/todos${filled.length ? "?" : ""}${new URLSearchParams(filled)}`;
  if (location.pathname !== "/todos") return location.assign(url);
  history.replaceState(null, "", url);
  refresh();
}

function highlight({ target }) {
  const key = target.closest(".box")?.dataset.key;
  for (const arrow of view.querySelectorAll(".arrow")) {
    arrow.classList.toggle("lit", arrow.dataset.ends.split(" ").includes(key));
  }
}

view.addEventListener("submit", ({ target }) => target.matches("[role=search]") && search(target));
view.addEventListener("input", ({ target: { form } }) => {
  if (!form?.matches(".filters")) return;
  clearTimeout(form.timer);
  form.timer = setTimeout(search, 150, form);
});
view.addEventListener("mouseover", highlight);
view.addEventListener("focusin", highlight);
document.addEventListener("visibilitychange", () => isLive && !document.hidden && refresh());

(async () => {
  view.hidden = seen.version === "failed"; // perhaps only for want of the secret
  retitle();
  noteChanges();
  noteMoves();
  await takeSecret();
  await refresh({ onlyPanel: !view.hidden });
  view.hidden = false;
  if (isLive) follow();
})();
