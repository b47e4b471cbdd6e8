// Suggestions for the last word of a field. The browser's own list can only complete a whole value,
// and cannot hold the names of a large design, so each one is filled from the server as the user types.
const SEPARATOR = /^(.*(?:,\s*|\bto\s+))?(.*)$/s;
let latest = 0;

async function suggest(input) {
  const source = input.closest("[data-suggestions]")?.dataset.suggestions;
  if (!source) return;
  const [, before = "", word] = input.value.match(SEPARATOR);
  const asked = ++latest;
  const query = new URLSearchParams({ kind: input.dataset.suggest, q: word });
  // A request that fails, or that a page's departure cuts short, only leaves the field without suggestions.
  const answer = await fetch(`${source}?${query}`)
    .then((response) => response.json())
    .catch(() => null);
  if (!answer || asked !== latest) return;
  const list = document.getElementById("suggestions");
  list.replaceChildren(...answer.suggestions.map((name) => new Option("", before + name)));
  input.setAttribute("list", list.id);
}

document.addEventListener("input", ({ target }) => target.dataset?.suggest && suggest(target));

document.addEventListener("focusin", ({ target }) => {
  if (!target.dataset?.suggest) return;
  document.getElementById("suggestions").replaceChildren(); // The fields share one list.
  suggest(target);
});
