"use strict";
const form = document.querySelector(".filters");
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function filter() {
  const chosen = all("select", form).filter(menu => menu.value);
  const cells = all("[data-verdict]");
  for (const cell of cells) cell.hidden = chosen.some(menu => cell.dataset[menu.name] !== menu.value);

  // A mark is shown if its cell is shown. A row or a column is shown if one of its marks is.
  const columns = new Set([0]);
  for (const row of all("#matrix tbody tr")) {
    row.hidden = true;
    for (const mark of all("a", row)) {
      mark.hidden = document.getElementById(mark.hash.slice(1)).closest("[data-verdict]").hidden;
      if (!mark.hidden) {
        row.hidden = false;
        columns.add(mark.parentElement.cellIndex);
      }
    }
  }
  for (const place of all("#matrix th, #matrix td")) place.hidden = !columns.has(place.cellIndex);

  const matching = cells.filter(cell => !cell.hidden).length;
  document.getElementById("matrix").hidden = !matching;
  const excluded = document.getElementById("excluded");
  if (excluded) excluded.classList.toggle("empty", all("li", excluded).every(cell => cell.hidden));
  for (const count of all(".count")) {
    count.textContent = !chosen.length ? ""
      : matching ? `The filters match ${matching} of ${cells.length} cells.`
      : "No cell matches these filters.";
  }
}

form.hidden = false;
form.addEventListener("change", filter);
// A link shows its cell even if the menus hide that cell, but only until the reader uses the menus again.
const page = document.body.classList;
form.addEventListener("change", () => page.add("filtered-last"));
addEventListener("click", event => event.target.closest("a") && page.remove("filtered-last"));
addEventListener("hashchange", () => page.remove("filtered-last"));
// The browser sends this event before it resets the menus.
form.addEventListener("reset", () => setTimeout(filter));
// The browser may restore the menus when the reader comes back to the page.
addEventListener("pageshow", () => all("select", form).some(menu => menu.value) && filter());
