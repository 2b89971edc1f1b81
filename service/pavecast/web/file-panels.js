// What is shown of any file, whatever the job: its rows, those that failed, and the download.

import { button, html, panel, save } from "./dom.js";
import { rememberedChooser } from "./form.js";
import { formatOf, FORMATS } from "./formats.js";
import { Outlet } from "./outlet.js";
import { numberColumn, pagedTable, textColumn } from "./table.js";
import { chosenSystem } from "./units.js";
import { amount, counted } from "./words.js";

const FAILED = "Rows that failed";

export function answeredCount(rows, failed, surveys) {
  if (!rows) return html("p.fault", "This file has headers, but no rows under them.");
  const showFailed = ({ target }) =>
    target.closest(".results").querySelector(`[aria-label="${FAILED}"]`).focus();
  return html(
    "p",
    `${amount(rows - failed)} of ${counted(rows, surveys ? "section" : "row")} answered`,
    surveys ? `, from ${counted(surveys, "survey")}. ` : ". ",
    failed > 0 && button(`${amount(failed)} failed: see why`, showFailed, "link.fault"),
  );
}

/** `downloads` are `[text, file ending, options]`, and `download(options, mediaType)` gives a blob. */
export function downloadBar(fileName, modelName, downloads, download) {
  const choices = FORMATS.map(([, type, title]) => [type, title]);
  const [formatField, format] = rememberedChooser("download", "Format", choices, formatOf(fileName)[1]);
  const progress = new Outlet("div.download-state");
  const fetchAndSave = (ending, options) => async (signal) => {
    const [[suffix], type] = FORMATS[format.selectedIndex];
    const blob = await download({ written_units: chosenSystem(), ...options }, type);
    signal.throwIfAborted();
    save(blob, `${fileName.replace(/\.[^.]*$/, "")}-${modelName}-${ending}${suffix}`);
  };
  const buttons = downloads.map(([text, ending, options], at) =>
    button(text, () => progress.show(fetchAndSave(ending, options)), at ? "plain" : "primary"),
  );
  return [html("div.row", formatField, buttons), progress.node];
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
    pagedTable("Failed rows", columns, failed),
  );
}
