// What is shown of any file, whatever the job: its rows, those that failed, and the download.

import { button, html, panel, save } from "./dom.js";
import { chooser } from "./form.js";
import { formatOf, FORMATS } from "./formats.js";
import { Outlet } from "./outlet.js";
import { numberColumn, pagedTable, textColumn } from "./table.js";
import { amount, counted } from "./words.js";

const FAILED = "Rows that failed";
const IRI_UNITS = [
  ["m_km", "m/km"],
  ["in_mi", "in/mi"],
];

export function readingSummary(fileName, rows, failed, surveys) {
  const showFailed = ({ target }) =>
    target.closest(".results").querySelector(`[aria-label="${FAILED}"]`).focus();
  return html(
    "div",
    html("p.file-name", html("b", fileName)),
    html(
      "p",
      `${amount(rows - failed)} of ${counted(rows, surveys ? "section" : "row")} answered`,
      surveys ? `, from ${counted(surveys, "survey")}. ` : ". ",
      failed > 0 && button(`${amount(failed)} failed: see why`, showFailed, "link.fault"),
    ),
  );
}

/** `download(options, mediaType)` gives the result as a blob. */
export function downloadBar(fileName, ending, download, hasPlan = false) {
  const [formatField, format] = chooser(
    "Format",
    FORMATS.map(([, type, title]) => [type, title]),
  );
  const [unitField, unit] = chooser("IRI in", IRI_UNITS);
  format.value = formatOf(fileName)[1];
  const progress = new Outlet("div.download-state");
  const fetchAndSave = (more, name) => async (signal) => {
    const [[suffix], type] = FORMATS[format.selectedIndex];
    const blob = await download({ iri_unit: unit.value, ...more }, type);
    signal.throwIfAborted();
    save(blob, `${fileName.replace(/\.[^.]*$/, "")}-${name}${suffix}`);
  };
  const start = button("Download result", () => progress.show(fetchAndSave({}, ending)), "primary");
  const plan = hasPlan && button("Download plan", () => progress.show(fetchAndSave({ plan: true }, "plan")));
  return [html("div.row", formatField, unitField, start, plan), progress.node];
}

export function failedPanel({ sections, predictions, plan }, failed, rowsEach) {
  const reasonOf = (row) => predictions.error[row * rowsEach];
  const counts = new Map();
  for (const row of failed) counts.set(reasonOf(row), (counts.get(reasonOf(row)) ?? 0) + 1);
  const [[commonest, count]] = [...counts].sort((one, other) => other[1] - one[1]);
  const columns = [
    numberColumn("Row", (row) => sections.row[row]),
    predictions.id && textColumn("Id", (row) => predictions.id[row * rowsEach]),
    textColumn("Why", reasonOf),
  ];
  return panel(
    FAILED,
    `${counted(failed.length, "row")} could not be answered, and ${failed.length === 1 ? "is" : "are"} in no chart${plan ? "" : " or total"}.`,
    { tabindex: -1 },
    count > 1 && html("p.support", `The commonest cause, in ${counted(count, "row")}, is “${commonest}”.`),
    pagedTable("Failed rows", columns.filter(Boolean), failed),
  );
}
