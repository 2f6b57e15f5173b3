// The side panel. Its address is #todo/ID, #run/ID or #new.

const dialog = document.querySelector("dialog");
const [panel, messages] = ["panel", "messages"].map((id) => document.getElementById(id));
let shown = {};
let isClosing = false;

function opened(hash = location.hash) {
  const [, kind, id, query] = hash.match(/^#(todo|run|new)(?:\/([^?]+))?(?:\?(.*))?$/) ?? [];
  if (!kind) return null;
  const goal = kind === "new" ? location.search.slice(1) : query;
  return { id, url: `/${kind}?id=${encodeURIComponent(id ?? "")}&${goal ?? ""}` };
}

// Returns what went wrong, if it keeps showing something older.
async function showPanel() {
  const wanted = opened();
  if (!wanted) return void ((shown = {}), dialog.close());
  const isSame = wanted.url === shown.url;
  const got = isLive
    ? await get(wanted.url, isSame && shown.version)
    : { content: document.getElementById(`about/${wanted.id}`)?.content.cloneNode(true) };
  if (!got.content || wanted.url !== opened()?.url) return;
  if (got.problem && isSame && shown.version) return got.problem;
  const follows = panel.scrollHeight - panel.scrollTop - panel.clientHeight < 40;
  const was = panel.firstElementChild;
  shown = { url: wanted.url, version: got.version };
  update(panel, got.content);
  if (!dialog.open) {
    dialog.append(messages); // all else is hidden behind it
    dialog.showModal();
  }
  const isNew = !isSame && (panel.firstElementChild !== was || !wanted.url.includes("limit="));
  if (isNew) {
    (panel.querySelector("[autofocus]") ?? panel).focus();
    panel.scrollTop = 0;
  }
  if (panel.querySelector(".transcript") && (isNew || follows)) panel.scrollTop = panel.scrollHeight;
}

// Each panel is a step in the history, and closing takes all of those steps back.
function openPanel(hash) {
  history.pushState({ depth: (history.state?.depth ?? 0) + 1 }, "", hash);
  refresh({ onlyPanel: true });
}

function leavePanel() {
  const depth = history.state?.depth;
  isClosing = Boolean(depth && opened());
  if (isClosing) history.go(-depth);
  else if (opened()) history.replaceState(null, "", location.pathname + location.search);
}

dialog.addEventListener("close", () => {
  if (dialog.open) return;
  document.body.append(messages);
  shown = {};
  leavePanel();
});

// A drag that starts on some text and ends beside the panel is no wish to close it.
dialog.addEventListener("pointerdown", ({ target }) => (dialog.pressed = target));

addEventListener("click", (event) => {
  const { target } = event;
  const hash = target.closest("a[href^='#']")?.hash;
  if (hash && opened(hash) && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    if (hash === location.hash) refresh({ onlyPanel: true });
    else openPanel(hash);
  }
  if (target.matches(".close") || (target === dialog && dialog.pressed === dialog)) dialog.close();
});

addEventListener("popstate", async () => {
  if (isClosing) leavePanel();
  await takeSecret();
  refresh();
});
