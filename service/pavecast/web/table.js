// Tables. A long one is paged, so its size never slows the page.

import { button, html, replace } from "./dom.js";
import { amount } from "./words.js";

const ROWS_A_PAGE = 10;

/** A column is `{ title, cell(item), numeric }`. */
export function table(title, columns, items) {
  const kind = (column) => (column.numeric ? ".numeric" : "");
  const head = columns.map((column) => html(`th${kind(column)}`, { scope: "col" }, column.title));
  const row = (item) =>
    html(
      "tr",
      columns.map((column) => html(`td${kind(column)}`, column.cell(item))),
    );
  const content = html("table", html("thead", html("tr", head)), html("tbody", items.map(row)));
  return html("div.scrolls", { role: "group", "aria-label": title, tabindex: 0 }, content);
}

export const textColumn = (title, cell) => ({ title, cell });

export const numberColumn = (title, cell) => ({ title, cell, numeric: true });

export function pagedTable(title, columns, items) {
  if (items.length <= ROWS_A_PAGE) return table(title, columns, items);
  const [holder, place] = [html("div"), html("span", { role: "status" })];
  const back = button("Previous", () => turn(-ROWS_A_PAGE));
  const on = button("Next", () => turn(ROWS_A_PAGE));
  let start = 0;
  function turn(step) {
    if (start + step < 0 || start + step >= items.length) return;
    start += step;
    const stop = Math.min(start + ROWS_A_PAGE, items.length);
    replace(holder, table(title, columns, items.slice(start, stop)));
    place.textContent = `${amount(start + 1)} to ${amount(stop)} of ${amount(items.length)}`;
    // A disabled button would lose the keyboard's focus.
    back.ariaDisabled = start === 0;
    on.ariaDisabled = stop === items.length;
  }
  turn(0);
  return html("div", holder, html("div.pager", place, back, on));
}

/** The positions from 0 to `count` that pass the test. */
export function positions(count, passes = () => true) {
  const found = [];
  for (let position = 0; position < count; position++) if (passes(position)) found.push(position);
  return found;
}
