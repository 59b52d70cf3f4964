// Stops a file that is over `limit` before it is sent, as the server could refuse it only without its name.
function refuseLarge(event) {
  const file = [...(event.dataTransfer?.files ?? event.target.files ?? [])].find((each) => each.size > limit.bytes);
  document.getElementById("too-large")?.remove();
  if (!file) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  const message = limit.messages[navigator.language.startsWith("zh") ? "zh" : "en"];
  const notice = Object.assign(document.createElement("p"), { id: "too-large", role: "alert" });
  notice.textContent = message.replace("{limit}", +(limit.bytes / 1e6).toPrecision(2)).replace("{name}", () => file.name);
  notice.style.color = "#d93025";
  event.target.closest(".block")?.after(notice);
  if (event.target.files) event.target.value = "";
}

for (const type of ["change", "drop"]) addEventListener(type, refuseLarge, true);
