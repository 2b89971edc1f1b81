// Tables. A long one is paged, so its size never slows the page, and any can be saved as CSV.

import { csvFile } from "./csv.js";
import { button, html, replace, save } from "./dom.js";
import { amount, NO_VALUE } from "./words.js";

const ROWS_A_PAGE = 10;

/** A column is `{ title, cell(item), numeric }`. It may name other columns to be `saved` in its place. */
export const textColumn = (title, cell) => ({ title, cell });

export const numberColumn = (title, cell) => ({ title, cell, numeric: true });

/** A value over its 90% range. `valueOf(item, ending)` is asked for the endings "", "_low" and "_high". */
export function rangedColumn(title, valueOf, format) {
  const end = (ending) => (item) => format(valueOf(item, ending));
  const [value, low, high] = ["", "_low", "_high"].map(end);
  const saved = [
    numberColumn(title, value),
    numberColumn(`${title}, low`, low),
    numberColumn(`${title}, high`, high),
  ];
  const cell = (item) => [
    value(item),
    low(item) !== NO_VALUE && html("small", `${low(item)} to ${high(item)}`),
  ];
  return { ...numberColumn(title, cell), saved };
}

function grid(columns, items) {
  const kind = (column) => (column.numeric ? ".numeric" : "");
  const head = columns.map((column) => html(`th${kind(column)}`, { scope: "col" }, column.title));
  const row = (item) =>
    html(
      "tr",
      columns.map((column) => html(`td${kind(column)}`, { "data-title": column.title }, column.cell(item))),
    );
  return html("table", html("thead", html("tr", head)), html("tbody", items.map(row)));
}

/** Gives the table's place, with a cue while some columns are out of sight, and the download of all rows. */
function framed(title, columns, items, pager = null) {
  const holder = html("div.scrolls", { role: "group", "aria-label": title, tabindex: 0 });
  const cue = html("p.hint.scroll-cue", { hidden: true }, "Scroll sideways for more columns →");
  // Showing the cue resizes what holds it, which an observer may not do within its own frame.
  const showCue = () =>
    requestAnimationFrame(() => (cue.hidden = holder.scrollWidth <= holder.clientWidth + 1));
  new ResizeObserver(showCue).observe(holder);
  const download = button("Download table", () => saveTable(title, columns, items), "link");
  download.ariaLabel = `Download table: ${title}`;
  return [html("div.table", cue, holder, html("div.pager", download, pager)), holder];
}

/** A column that is false is left out. */
export function table(title, given, items) {
  const columns = given.filter(Boolean);
  const [node, holder] = framed(title, columns, items);
  holder.append(grid(columns, items));
  return node;
}

/** On a narrow screen, each row's cells stand under one another, so that none is out of sight. */
export function stackingTable(title, columns, items) {
  const node = table(title, columns, items);
  node.classList.add("stacks");
  return node;
}

export function pagedTable(title, given, items) {
  if (items.length <= ROWS_A_PAGE) return table(title, given, items);
  const [columns, place] = [given.filter(Boolean), html("span", { role: "status" })];
  const back = button("Previous", () => turn(-ROWS_A_PAGE));
  const on = button("Next", () => turn(ROWS_A_PAGE));
  const [node, holder] = framed(title, columns, items, [place, back, on]);
  let start = 0;
  function turn(step) {
    if (start + step < 0 || start + step >= items.length) return;
    start += step;
    const stop = Math.min(start + ROWS_A_PAGE, items.length);
    replace(holder, grid(columns, items.slice(start, stop)));
    place.textContent = `${amount(start + 1)} to ${amount(stop)} of ${amount(items.length)}`;
    // A disabled button would lose the keyboard's focus.
    back.ariaDisabled = start === 0;
    on.ariaDisabled = stop === items.length;
  }
  turn(0);
  return node;
}

function textOf(content) {
  if (Array.isArray(content)) return content.map(textOf).filter(Boolean).join(" ");
  if (content instanceof Element) return textOf([...content.childNodes]);
  if (content instanceof Text) return content.data;
  return content === null || content === undefined || content === false ? "" : String(content);
}

function saveTable(title, shown, items) {
  const columns = shown.flatMap((column) => column.saved ?? column);
  function cell(column, item) {
    const text = textOf(column.cell(item));
    if (text === NO_VALUE) return null;
    return column.numeric && /^-?[\d,.]+$/.test(text) ? Number(text.replaceAll(",", "")) : text;
  }
  const rows = items.map((item) => columns.map((column) => cell(column, item)));
  const name = `${title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-")}.csv`;
  save(csvFile(name, [columns.map((column) => column.title), ...rows], { forASpreadsheet: true }), name);
}

/** The positions from 0 to `count` that pass the test. */
export function positions(count, passes = () => true) {
  const found = [];
  for (let position = 0; position < count; position++) if (passes(position)) found.push(position);
  return found;
}
