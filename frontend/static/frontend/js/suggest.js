// Suggestions for the last word of a field. The browser's own list can only complete a whole value,
// and cannot hold the names of a large design, so each one is filled from the server as the user types.
const SEPARATOR = /^(.*(?:,\s*|\bto\s+))?(.*)$/s;
let latest = 0;

async function suggest(input) {
  const source = input.closest("[data-suggestions]")?.dataset.suggestions;
  if (!source) return;
  const [, before = "", word] = input.value.match(SEPARATOR);
  const asked = ++latest;
  const answer = await fetch(`${source}?${new URLSearchParams({ kind: input.dataset.suggest, q: word })}`).catch(() => null);
  if (!answer?.ok || answer.redirected) return;
  const { suggestions } = await answer.json();
  if (asked !== latest) return;
  const list = document.getElementById("suggestions");
  list.replaceChildren(...suggestions.map((name) => new Option("", before + name)));
  input.setAttribute("list", list.id);
}

for (const type of ["focusin", "input"]) {
  document.addEventListener(type, (event) => event.target.dataset?.suggest && suggest(event.target));
}
