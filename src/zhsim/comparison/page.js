const marks = new Map();
for (const mark of document.querySelectorAll("mark")) {
  for (const match of mark.dataset.matches.split(" ")) {
    if (!marks.has(match)) marks.set(match, []);
    marks.get(match).push(mark);
  }
}
let lit = [];

function light(matches) {
  lit.forEach((mark) => mark.classList.remove("lit"));
  lit = matches.flatMap((match) => marks.get(match));
  lit.forEach((mark) => mark.classList.add("lit"));
}

// Brings the lit marks to the middle of each pane, except the one that was clicked in.
function reveal(clicked) {
  for (const pane of document.querySelectorAll(".text")) {
    const mark = lit.find((mark) => pane.contains(mark));
    if (mark && !pane.contains(clicked)) pane.scrollTop = mark.offsetTop - pane.clientHeight / 2;
  }
}

for (const type of ["mouseover", "click"]) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest("[data-matches]");
    if (!target) return;
    light(target.dataset.matches.split(" "));
    if (type === "click") reveal(target);
  });
}

const next = document.getElementById("next");
let shown = -1;
next?.addEventListener("click", () => {
  const changes = next.dataset.changes.trim().split(" ");
  shown = (shown + 1) % changes.length;
  light([changes[shown]]);
  reveal(next);
});
