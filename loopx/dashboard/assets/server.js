// Talking to the server: the secret, and what to say when it is silent.

const isLive = "version" in document.body.dataset;
const SILENT = "This may be out of date: loopx dashboard isn't answering.";
const [trouble, told] = ["trouble", "told"].map((id) => document.getElementById(id));
let secret = kept("secret");

// For this tab and this origin alone. A cookie would go to every port of the machine.
function kept(name, value) {
  try {
    if (value) sessionStorage.setItem(name, value);
    return sessionStorage.getItem(name);
  } catch {
    return value;
  }
}

// Out of the address, so that it isn't passed on with a link or shown with the screen.
async function takeSecret() {
  const [, kind, value] = location.hash.match(/^#(secret|ticket)=([\w-]+)/) ?? [];
  if (kind) history.replaceState(null, "", location.pathname + location.search);
  if (kind === "secret") secret = kept("secret", value);
  if (kind === "ticket") secret = kept("secret", (await post("/admit", {}, value)).secret) ?? secret;
  document.body.classList.toggle("may-write", Boolean(secret));
}

function say(place, words) {
  place.hidden = !words;
  if (place.textContent !== (words ?? "")) place.textContent = words ?? "";
}

function tell(words) {
  say(told, words);
  clearTimeout(told.timer);
  told.timer = setTimeout(() => say(told, null), 6000);
}

const bearing = (token) => (token ? { Authorization: `Bearer ${token}` } : {});

// Its `content` is null if nothing has changed since that version.
async function get(url, version) {
  const headers = { ...bearing(secret), ...(version && { "If-None-Match": version }) };
  const response = await fetch(url, { headers, signal: AbortSignal.timeout(60_000) });
  const mayWrite = response.headers.get("Loopx-May-Write");
  if (mayWrite) document.body.classList.toggle("may-write", mayWrite === "yes");
  const { ok, status } = response;
  if (status === 304) return { content: null };
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const content = page.getElementById("view") ?? page.body;
  const said = content.querySelector(".failure p")?.textContent ?? "The server failed. See its terminal.";
  return { content, status, version: response.headers.get("ETag"), problem: ok ? null : said };
}

async function post(url, fields, token = secret) {
  try {
    const response = await fetch(url, {
      method: "POST",
      headers: { ...bearing(token), "Content-Type": "application/json" },
      body: JSON.stringify(fields),
      referrerPolicy: "same-origin", // or some browsers would hide the origin too
      signal: AbortSignal.timeout(120_000),
    });
    return await response.json();
  } catch {
    return { error: { message: "loopx dashboard didn't answer, so this may or may not have been done" } };
  }
}

// A diff or a run's output is fetched once it can be seen, and again when its source changes.
const sighted = new IntersectionObserver((sights) => {
  for (const { target, isIntersecting } of sights) if (isIntersecting) load(target);
}, { rootMargin: "200px" });

async function load(part) {
  const source = (part.loaded = part.dataset.src);
  sighted.unobserve(part);
  try {
    const { content, status } = await get(source);
    if (source === part.dataset.src) update(part, content);
    if (status === 403) part.loaded = null; // the secret may yet come
  } catch {
    part.loaded = null;
  }
}

function loadParts() {
  for (const part of document.querySelectorAll("[data-src]")) {
    if (part.loaded !== part.dataset.src) sighted.observe(part);
  }
}

addEventListener("updated", loadParts);
