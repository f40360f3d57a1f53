"use strict";

function sortKey(cell) {
  const text = (cell.dataset.value ?? cell.textContent).trim();
  if (["", "nan", "n/a"].includes(text)) return null;
  const number = Number(text.replaceAll(",", ""));
  return Number.isNaN(number) ? text : number;
}

function sortBy(header) {
  const direction = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentNode.children) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  const body = header.closest("table").tBodies[0];
  body.append(...[...body.rows].sort((first, second) => {
    const [a, b] = [first, second].map((row) => sortKey(row.cells[header.cellIndex]));
    if (a === null || b === null) return (a === null) - (b === null); // blanks go last either way
    return direction * (typeof a === "number" && typeof b === "number" ? a - b : String(a).localeCompare(b));
  }));
}

for (const header of document.querySelectorAll("thead th")) header.addEventListener("click", () => sortBy(header));

const budget = document.getElementById("budget");
budget?.addEventListener("input", () => {
  // The finding above changes its height, and must not push the control from under the pointer.
  const top = budget.getBoundingClientRect().top;
  for (const view of document.querySelectorAll("[data-view]")) view.hidden = view.dataset.view !== budget.value;
  scrollBy(0, budget.getBoundingClientRect().top - top);
});

const tip = document.getElementById("tip");
document.addEventListener("pointerover", (event) => {
  const pointed = event.target.closest("[data-method]");
  for (const mark of document.querySelectorAll(".plot [data-method]")) {
    mark.classList.toggle("dimmed", pointed !== null && mark.dataset.method !== pointed.dataset.method);
  }
  tip.hidden = !pointed?.dataset.tip;
  if (tip.hidden) return;
  tip.textContent = pointed.dataset.tip;
  tip.style.left = `${Math.max(4, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${Math.max(4, event.clientY - tip.offsetHeight - 12)}px`;
});
document.addEventListener("scroll", () => { tip.hidden = true; });
