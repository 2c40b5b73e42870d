const form = document.getElementById("filter");
const rows = [...document.querySelectorAll("tr[data-paper]")];

function show() {
  const words = form.words.value.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const text = row.textContent.toLowerCase();
    const chosen = ["paper", "verdict"].every((key) => ["", row.dataset[key]].includes(form[key].value));
    row.hidden = !(chosen && words.every((word) => text.includes(word)));
  }
  form.count.value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} claims`;
}

form.addEventListener("input", show);
form.addEventListener("submit", (event) => event.preventDefault());
// Going back restores the form's values only by then.
window.addEventListener("pageshow", () => setTimeout(show));
show();
