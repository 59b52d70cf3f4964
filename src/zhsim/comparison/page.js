const stops = [...document.querySelectorAll("#changes > .change")];
const documents = document.getElementById("documents");
const cards = new Map([...document.querySelectorAll(".change")].map((card) => [card.dataset.change, card]));
const marks = Map.groupBy(documents.querySelectorAll("[data-change]"), (mark) => mark.dataset.change);
const marksOf = (card) => marks.get(card.dataset.change) ?? [];
const endOf = (card, side) => marksOf(card).find((mark) => mark.closest(side === "0" ? ".old" : ".new"));
// In a narrow window the documents follow the list, and only one of the two can be in view.
const isBesideList = () => getComputedStyle(documents).overflowY === "auto";
let position = 0;

// Scrolls only the pane, where there is one. `scrollIntoView` would also move a page that embeds this one.
function reveal(element, block) {
  if (!element) return;
  if (!isBesideList()) return element.scrollIntoView({ block });
  const pane = element.closest("main > section");
  const [box, view] = [element, pane].map((part) => part.getBoundingClientRect());
  pane.scrollTop += box.top - view.top - Math.max(8, (view.height - box.height) / 3);
}

function select(card) {
  document.querySelectorAll(".current").forEach((element) => element.classList.remove("current"));
  [card, ...marksOf(card)].forEach((element) => element.classList.add("current"));
  if (!stops.includes(card)) return;
  position = stops.indexOf(card);
  document.getElementById("position").textContent = position + 1;
}

function step(by) {
  const card = stops.at((position + by) % stops.length);
  select(card);
  if (by) reveal(card, "start");
  if (isBesideList()) reveal(endOf(card, "1") ?? endOf(card, "0"));
}

document.getElementById("next")?.addEventListener("click", () => step(1));
document.getElementById("previous")?.addEventListener("click", () => step(-1));
document.getElementById("print").addEventListener("click", () => print());
document.querySelector("main").addEventListener("click", ({ target }) => {
  const card = cards.get(target.closest("[data-change]")?.dataset.change);
  if (!card || !getSelection().isCollapsed) return;
  select(card);
  if (documents.contains(target)) {
    card.closest("details")?.setAttribute("open", "");
    reveal(card, "start");
  } else {
    reveal(endOf(card, target.closest(".end")?.dataset.side ?? "1") ?? endOf(card, "0"), "center");
  }
});

stops.forEach((card, index) => {
  for (const side of "01") endOf(card, side)?.setAttribute("data-number", index + 1);
});
if (stops.length) step(0);
