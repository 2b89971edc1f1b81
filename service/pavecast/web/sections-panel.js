// A network's sections, most urgent first and on a map. Each opens its own forecast.

import { post } from "./api.js";
import { button, html, panel, replace, showDialog } from "./dom.js";
import { flagChips } from "./flags.js";
import { forecastPanels, indicesOf } from "./forecast-panel.js";
import { mapPanel } from "./map.js";
import { Outlet } from "./outlet.js";
import { numberColumn, pagedTable, positions, textColumn } from "./table.js";
import { amount, label } from "./words.js";
import { yearName } from "./years.js";

const MS_A_DAY = 86_400_000;
const NEVER = 1000;
const STATUSES = [
  ["not_within_horizon", "good", "Stays under it"],
  ["within_horizon", "survey", "Reaches it within the horizon"],
  ["already_past", "fail", "Already past it"],
];

export function sectionPanels(
  card,
  plan,
  { sections, surveys, predictions, geometry, side_tables: sides = {} },
) {
  const { id: ids, error: errors, years_to_threshold: due, years_to_threshold_low: earliest } = predictions;
  const nameOf = (row) => ids?.[row] ?? `Row ${sections.row[row]}`;
  const measured = (row) => sections.iri_m_km?.[row];
  const isRepeat = (row) => predictions.flags[row].includes("repeated_id");
  const dueYear = (row) => due?.[row] ?? NEVER;
  const rows = positions(errors.length, (row) => errors[row] === null);
  rows.sort((one, other) => dueYear(one) - dueYear(other) || (measured(other) ?? 0) - (measured(one) ?? 0));

  const when = (year) => (year === null ? "Later" : year === 0 ? "Already" : label(yearName(plan, year)));
  function firstLimit(row) {
    const names = predictions.first_limit[row]?.split(" ").map(label).join(", ");
    return names ? `${names}: ${when(predictions.years_to_first_limit[row])}` : "Later";
  }
  function open(row) {
    const outlet = new Outlet("div");
    showDialog(nameOf(row), outlet.node).classList.add("wide");
    outlet.show(async (signal) => {
      const history = historyOf(card, sections, isRepeat(row) ? null : surveys, row);
      const records = Object.entries(sides).map(([name, table]) => [name, rowsWithId(table, ids[row])]);
      const request = {
        sections: history,
        ...Object.fromEntries(records),
        ...plan,
        by: null,
        on_error: "row",
      };
      const answered = (await post(card, "forecast", request, signal)).predictions;
      const dated = history.filter((survey) => survey.survey_date);
      dated.sort((one, other) => one.survey_date.localeCompare(other.survey_date));
      return html("div.results", forecastPanels(card, plan, [answered.find(({ error }) => !error)], dated));
    });
  }
  const indices = indicesOf(card, plan);
  const columns = [
    textColumn("Section", (row) => button(nameOf(row), () => open(row), "link")),
    textColumn("Surface", (row) => label(sections.surface?.[row] ?? "")),
    sections.age_years && numberColumn("Age (years)", (row) => amount(sections.age_years[row])),
    ...indices.map(({ name, title, titled, number }) =>
      numberColumn(titled(`Measured ${title}`), (row) => number(sections[name]?.[row])),
    ),
    due && textColumn("Reaches threshold", (row) => when(due[row])),
    earliest?.some((year) => year !== null) && textColumn("At the earliest", (row) => when(earliest[row])),
    predictions.first_limit && textColumn("First limit", firstLimit),
    textColumn("Flags", (row) => flagChips(predictions.flags[row], card.jobs.forecast.flags)),
  ];

  const holder = html("div", pagedTable("Sections", columns, rows));
  function find({ target }) {
    const wanted = target.value.trim().toLowerCase();
    const found = rows.filter((row) => nameOf(row).toLowerCase().includes(wanted));
    const isExact = (row) => nameOf(row).toLowerCase() === wanted;
    found.sort((one, other) => isExact(other) - isExact(one));
    replace(
      holder,
      found.length
        ? pagedTable("Sections", columns, found)
        : html("p.hint", "No answered section has that id."),
    );
  }
  const status = (wanted) => rows.filter((row) => predictions.threshold_status[row] === wanted);
  const classes = () =>
    due ? STATUSES.map(([name, tone, words]) => [tone, words, status(name)]) : [["main", "Answered", rows]];
  const map =
    geometry && mapPanel(due ? "Sections against the threshold" : "Sections", geometry, classes(), open);
  const list = panel(
    "Sections",
    null,
    html(
      "div.row.spread",
      html(
        "p.support",
        due ? "Soonest to reach the threshold first. " : sections.iri_m_km && "Roughest first. ",
        "Open one to see its forecast.",
      ),
      html("input", { type: "search", placeholder: "Find by id", "aria-label": "Find by id", oninput: find }),
    ),
    holder,
  );
  return [map, list];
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
function rowAt(table, names, row) {
  const given = names.filter((name) => (table[name]?.[row] ?? null) !== null);
  const cell = (name, value) =>
    name.endsWith("_date") ? new Date(value * MS_A_DAY).toISOString().slice(0, 10) : value;
  return Object.fromEntries(given.map((name) => [name, cell(name, table[name][row])]));
}

const sectionAt = (card, sections, row) =>
  rowAt(
    sections,
    card.jobs.forecast.fields.map(({ name }) => name),
    row,
  );

const rowsWithId = (table, id) =>
  positions(table.id.length, (row) => table.id[row] === id).map((row) =>
    rowAt(table, Object.keys(table), row),
  );
