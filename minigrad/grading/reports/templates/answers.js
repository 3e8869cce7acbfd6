// Turns the points and comments that were typed into rows for decisions.csv.
const box = document.querySelector("textarea");
const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
let copied = "";

function writeRows() {
  box.value = "";
  for (const row of document.querySelectorAll("tr[data-student]")) {
    const [points, comment] = row.querySelectorAll("input");
    const value = points.value === points.defaultValue ? "" : points.value;
    if (value || comment.value) {
      const cells = [row.dataset.student, box.dataset.what, value, comment.value];
      box.value += cells.map(quoted).join(box.dataset.delimiter) + "\n";
    }
  }
  box.scrollTop = box.scrollHeight;
}

addEventListener("input", writeRows);
addEventListener("pageshow", writeRows);
box.addEventListener("focus", () => box.select());
box.addEventListener("copy", () => (copied = box.value));
addEventListener("beforeunload", (event) => box.value === copied || event.preventDefault());
