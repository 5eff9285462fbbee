// Only a page of rows is in the document at a time, so that 3,000 students sort as quickly as 30.
const PAGE = 200;
const table = document.querySelector("#students");
const body = table.tBodies[0];
const [search, count, more] = ["#search", "#count", "#more"].map((id) => document.querySelector(id));
const rows = [...body.rows].map((row) => ({ row, text: fold(row.textContent + row.dataset.about) }));
const collator = new Intl.Collator(undefined, { numeric: true });
let limit = PAGE;

function fold(text) {
  return text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
}

function show() {
  const words = fold(search.value).split(/\s+/);
  const found = rows.filter(({ text }) => words.every((word) => text.includes(word)));
  body.replaceChildren(...found.slice(0, limit).map(({ row }) => row));
  count.textContent = `${Math.min(limit, found.length)} of ${rows.length} shown`;
  more.textContent = `Show all ${found.length}`;
  more.hidden = found.length <= limit;
}

table.tHead.addEventListener("click", (event) => {
  const header = event.target.closest("th");
  if (!header) return;
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of table.tHead.rows[0].cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  for (const entry of rows) {
    const cell = entry.row.cells[header.cellIndex];
    entry.key = "value" in cell.dataset ? Number(cell.dataset.value) : cell.textContent;
  }
  rows.sort((a, b) => sign * (typeof a.key === "number" ? a.key - b.key : collator.compare(a.key, b.key)));
  show();
});
search.addEventListener("input", show);
more.addEventListener("click", () => {
  limit = Infinity;
  show();
});
show();
