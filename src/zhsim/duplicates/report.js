const pairs = JSON.parse(document.getElementById("data").textContent);
const texts = document.querySelectorAll("template");
const dialog = document.querySelector("dialog");
const panes = [...dialog.querySelectorAll("article")];
let passages = [], sentences = [], current = 0;

// Shows both sides of a link, and underlines its passage.
function show(number, link) {
  current = (number + passages.length) % passages.length;
  for (const marked of dialog.querySelectorAll(".current")) marked.classList.remove("current");
  sentences.forEach((own, side) => {
    for (const each of passages[current]) own[each[side]].classList.add("current");
    own[(link ?? passages[current][0])[side]].scrollIntoView({ block: "center" });
  });
  document.getElementById("place").textContent = `${current + 1} / ${passages.length}`;
}

function openPair(button) {
  const pair = pairs[button.dataset.pair];
  const names = button.closest("tr").querySelectorAll(".name");
  passages = pair.passages;
  sentences = panes.map((pane, side) => {
    dialog.querySelectorAll("h2")[side].textContent = names[side].textContent;
    pane.replaceChildren(texts[pair.documents[side]].content.cloneNode(true));
    return pane.querySelectorAll(".sentence");
  });
  passages.forEach((passage, number) => {
    for (const link of passage) {
      sentences.forEach((own, side) => {
        own[link[side]].classList.add(link[2] ? "copied" : "reworded");
        own[link[side]].onclick = () => show(number, link);
      });
    }
  });
  dialog.showModal();
  show(0);
}

for (const button of document.querySelectorAll("[data-pair]")) button.onclick = () => openPair(button);
document.getElementById("previous").onclick = () => show(current - 1);
document.getElementById("next").onclick = () => show(current + 1);
