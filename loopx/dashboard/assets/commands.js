// Copying a command. One with a gap is a form, which the browser lets through only once it is filled.

const quoted = (words) => (/^[\w@%+=:,./-]+$/.test(words) ? words : `'${words.replaceAll("'", "'\\''")}'`);

async function copy(form) {
  const parts = [...form.querySelector("code").children];
  const line = parts.map((part) => {
    const gap = part.querySelector("input");
    return part.textContent + (gap ? quoted(gap.value) : "");
  }).join(" ");
  try {
    await navigator.clipboard.writeText(line);
    tell("Copied.");
  } catch {
    prompt("Copy the command:", line); // only https and this machine have a clipboard
  }
}

addEventListener("submit", ({ target }) => target.matches(".command") && copy(target));
