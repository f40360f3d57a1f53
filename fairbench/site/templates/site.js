"use strict";

// The view lives in the address, so that a reload or a shared link shows the same.
const state = new URLSearchParams(location.search);
const frames = [...document.querySelectorAll(".table")];

function remember(name, value) {
  if (value === null) state.delete(name);
  else state.set(name, value);
  history.replaceState(null, "", `${location.pathname}${state.size ? "?" : ""}${state}${location.hash}`);
}

function sortKey(cell) {
  const text = (cell.dataset.value ?? cell.textContent).trim();
  if (["", "nan", "n/a"].includes(text)) return null;
  const figure = text.match(/^[+-]?[\d,]*\.?\d+(e[+-]?\d+)?(?=$|[%±*~]| \()/);
  return figure ? Number(figure[0].replaceAll(",", "")) : text;
}

function sort(frame) {
  const order = state.get(frame.dataset.key);
  const headers = [...frame.querySelectorAll("thead th")];
  const header = headers.find((each) => order?.slice(1) === each.textContent.trim());
  if (!header) return;
  const direction = order.startsWith("-") ? -1 : 1;
  for (const other of headers) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  const body = frame.querySelector("tbody");
  frame.firstOrder ??= [...body.rows];
  body.append(...[...frame.firstOrder].sort((first, second) => {
    const [a, b] = [first, second].map((row) => sortKey(row.cells[header.cellIndex]));
    if (a === null || b === null) return (a === null) - (b === null); // blanks go last either way
    return direction * (typeof a === "number" && typeof b === "number" ? a - b : String(a).localeCompare(b));
  }));
}

function shownText(cell) {
  const detail = cell.querySelector("small")?.textContent;
  return detail ? `${cell.firstChild.textContent.trim()} (${detail})` : cell.textContent.trim();
}

function download(frame, format) {
  const lines = [...frame.querySelector("table").rows].map((row) =>
    [...row.cells].filter((cell) => !cell.matches(".whisker")).map((cell) => cell.dataset[format] ?? shownText(cell)));
  const [head, ...body] = lines.map((cells) => `${cells.join(" & ")} \\\\`);
  const text = format === "csv"
    ? lines.map((cells) => cells.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(","))
    : ["% Needs \\usepackage{booktabs}", `\\begin{tabular}{l${"r".repeat(lines[0].length - 1)}}`, "\\toprule", head,
      "\\midrule", ...body, "\\bottomrule", "\\end{tabular}"];
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([`${text.join("\n")}\n`], { type: "text/plain" }));
  link.download = `${frame.dataset.key}.${format}`;
  link.click();
}

const overflow = new ResizeObserver((changes) => {
  for (const { target } of changes) target.previousElementSibling.hidden = target.scrollWidth <= target.clientWidth + 1;
});

for (const frame of frames) {
  sort(frame);
  overflow.observe(frame.querySelector(".scroll"));
  frame.addEventListener("click", ({ target }) => {
    if (target.dataset.download) return download(frame, target.dataset.download);
    const header = target.closest("thead th");
    if (!header?.textContent.trim()) return;
    remember(frame.dataset.key, (header.getAttribute("aria-sort") === "ascending" ? "-" : "_") + header.textContent.trim());
    frames.filter((other) => other.dataset.key === frame.dataset.key).forEach(sort);
  });
}

const budget = document.getElementById("budget");
if (budget) {
  const budgets = budget.dataset.budgets.split(" ");
  const show = () => {
    for (const view of document.querySelectorAll("[data-view]")) view.hidden = view.dataset.view !== budget.value;
    budget.setAttribute("aria-valuetext", budgets[budget.value]);
    budget.nextElementSibling.value = budgets[budget.value];
  };
  budget.value = Math.max(0, budgets.indexOf(state.get("budget")));
  show();
  budget.addEventListener("input", () => {
    // The finding above changes its height, and must not push the control from under the pointer.
    const top = budget.getBoundingClientRect().top;
    show();
    scrollBy(0, budget.getBoundingClientRect().top - top);
    remember("budget", budget.value === "0" ? null : budgets[budget.value]);
  });
}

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

// On paper nothing can be opened, and every page must say what it belongs to.
const closed = [];
addEventListener("beforeprint", () => {
  closed.push(...document.querySelectorAll("details:not([open])"));
  for (const details of closed) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of closed.splice(0)) details.open = false;
});
const runningHead = document.head.appendChild(document.createElement("style"));
runningHead.textContent = `@page { @top-left { content: "${CSS.escape(document.title)}"; font: 8pt sans-serif; } }`;
