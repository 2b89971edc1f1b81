// A network's sections, most urgent first. Each opens its own forecast.

import { post } from "./api.js";
import { button, html, panel, replace, showDialog } from "./dom.js";
import { flagChips } from "./flags.js";
import { forecastPanel, yearName } from "./forecast-panel.js";
import { Outlet } from "./outlet.js";
import { numberColumn, pagedTable, positions, textColumn } from "./table.js";
import { amount, label, twoPlaces } from "./words.js";

const MS_A_DAY = 86_400_000;
const NEVER = 1000;

export function sectionsPanel(card, plan, { sections, surveys, predictions }) {
  const { id: ids, error: errors, years_to_threshold: due, years_to_threshold_low: earliest } = predictions;
  const nameOf = (row) => ids?.[row] ?? `Row ${sections.row[row]}`;
  const measured = (row) => sections.iri_m_km?.[row];
  const isRepeat = (row) => predictions.flags[row].includes("repeated_id");
  const dueYear = (row) => due?.[row] ?? NEVER;
  const rows = positions(errors.length, (row) => errors[row] === null);
  rows.sort((one, other) => dueYear(one) - dueYear(other) || (measured(other) ?? 0) - (measured(one) ?? 0));

  const when = (year) => (year === null ? "Later" : year === 0 ? "Already" : label(yearName(plan, year)));
  function open(row) {
    const outlet = new Outlet("div");
    showDialog(nameOf(row), outlet.node).classList.add("wide");
    outlet.show(async (signal) => {
      const history = historyOf(card, sections, isRepeat(row) ? null : surveys, row);
      const request = { sections: history, ...plan, on_error: "row" };
      const answered = (await post(card, "forecast", request, signal)).predictions;
      return forecastPanel(card, plan, [answered.find(({ error }) => !error)]);
    });
  }
  const columns = [
    textColumn("Section", (row) => button(nameOf(row), () => open(row), "link")),
    textColumn("Surface", (row) => label(sections.surface[row])),
    numberColumn("Age (years)", (row) => amount(sections.age_years?.[row])),
    numberColumn("Measured IRI (m/km)", (row) => twoPlaces(measured(row))),
    due && textColumn("Reaches threshold", (row) => when(due[row])),
    earliest?.some((year) => year !== null) && textColumn("At the earliest", (row) => when(earliest[row])),
    textColumn("Flags", (row) => flagChips(predictions.flags[row], card.jobs.forecast.flags)),
  ].filter(Boolean);

  const holder = html("div", pagedTable("Sections", columns, rows));
  function find({ target }) {
    const wanted = target.value.trim().toLowerCase();
    const found = rows.filter((row) => nameOf(row).toLowerCase().includes(wanted));
    replace(
      holder,
      found.length
        ? pagedTable("Sections", columns, found)
        : html("p.hint", "No answered section has that id."),
    );
  }
  return panel(
    "Sections",
    null,
    html(
      "div.row.spread",
      html(
        "p.support",
        `${due ? "Soonest to reach the threshold" : "Roughest"} first. Open one to see its forecast.`,
      ),
      html("input", { type: "search", placeholder: "Find by id", "aria-label": "Find by id", oninput: find }),
    ),
    holder,
  );
}

/** The row, or all the surveys of its section, so that the forecast is the one in the table. */
function historyOf(card, sections, surveys, row) {
  if (!surveys || sections.id[row] === null) return [sectionAt(card, sections, row)];
  const agrees = (name, at) =>
    !surveys[name] || sections[name][row] === null || [null, sections[name][row]].includes(surveys[name][at]);
  const isOwn = (at) => surveys.id[at] === sections.id[row] && agrees("direction", at) && agrees("lane", at);
  return positions(surveys.id.length, isOwn).map((at) => sectionAt(card, surveys, at));
}

/** A row as the service read it, ready to be sent again. It echoes a date as days since 1970. */
function sectionAt(card, sections, row) {
  const given = card.jobs.forecast.fields.filter(({ name }) => (sections[name]?.[row] ?? null) !== null);
  const cell = (kind, value) =>
    kind === "date" ? new Date(value * MS_A_DAY).toISOString().slice(0, 10) : value;
  return Object.fromEntries(given.map(({ name, kind }) => [name, cell(kind, sections[name][row])]));
}
