// Sorting and filtering. The tables can be read without this script.

function orderOf(entry) {
  const order = entry.dataset.order;
  return order === undefined ? entry.textContent : Number(order.replace("inf", "Infinity"));
}

function sortBy(heading, body) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const rows = [...body.rows].map((row) => ({ row, order: orderOf(row.cells[heading.cellIndex]) }));
  // What has no value goes last, whichever way the rest is sorted.
  rows.sort((a, b) => Number.isNaN(a.order) - Number.isNaN(b.order)
    || sign * ((a.order > b.order) - (a.order < b.order)));
  body.replaceChildren(...rows.map(({ row }) => row));
}

// A term must start an entry or a word, so that "0%" does not find "10%".
function filterBy(text, body) {
  const terms = text.toLowerCase().split(",").map((term) => term.trim()).filter(Boolean);
  let shown = 0;
  for (const row of body.rows) {
    const entries = [...row.cells].flatMap((entry) => [...entry.childNodes]);
    const words = " " + entries.map((part) => part.textContent).join(" ").toLowerCase();
    row.hidden = !terms.every((term) => words.includes(" " + term));
    shown += !row.hidden;
  }
  return terms.length ? `${shown} of ${body.rows.length} rows` : "";
}

for (const table of document.querySelectorAll(".table")) {
  const body = table.querySelector("tbody");
  for (const heading of table.querySelectorAll("th")) {
    heading.addEventListener("click", () => sortBy(heading, body));
  }
  table.querySelector("input")?.addEventListener("input", (event) => {
    table.querySelector("output").value = filterBy(event.target.value, body);
  });
}
