// A works programme, and what each budget does to the network.

import { fromZero } from "./axes.js";
import { chart, legend, line } from "./chart.js";
import { folded, html, panel } from "./dom.js";
import { mapPanel } from "./map.js";
import { numberColumn, pagedTable, positions, rangedColumn, table, textColumn } from "./table.js";
import { measure } from "./units.js";
import { counted, label, toPlaces } from "./words.js";
import { yearAxis, yearName } from "./years.js";

const money = toPlaces(0);
const TONES = ["poor", "main", "series-2", "series-1", "series-3", "series-4", "pass"];
// The map's classes of work: the tone, and the last year of each.
const PERIODS = [
  ["fail", 1],
  ["survey", 5],
  ["main", Infinity],
];

export function presentProgramme(_card, plan, { programme, summary, geometry }) {
  // The service lists doing nothing first, and then the budget whose programme this is.
  const scenarios = [...Map.groupBy(summary, ({ scenario }) => scenario).values()];
  return {
    count: html("p", `${counted(programme.length, "piece")} of work.`),
    downloads: [
      programme.length > 0 && ["Download programme", "programme", {}],
      ["Download summary", "summary", { summary: true }],
    ].filter(Boolean),
    panels: [budgetsPanel(plan, scenarios), programme.length > 0 && worksPanels(plan, programme, geometry)],
  };
}

function budgetsPanel(plan, scenarios) {
  const [iri, length] = [measure("m/km"), measure("km")];
  const [nothing, chosen] = scenarios.map((rows) => rows.at(-1));
  const last = yearName(plan, chosen.year);
  const ranged = (title, name, format) =>
    name in chosen && rangedColumn(title, (row, end) => row[name + end], format);
  const scenario = textColumn("Scenario", (row) => html("span.unbroken", label(row.scenario)));
  const year = numberColumn("Year", (row) => yearAxis(plan).format(row.year));
  const columns = [
    numberColumn("Budget", (row) => money(row.budget)),
    numberColumn("Spent", (row) => money(row.spent)),
    ranged(iri.titled("Mean IRI"), "mean_iri_m_km", iri.number),
    ranged(length.titled("Backlog"), "past_threshold_km", length.amount),
    ranged(length.titled("Poor"), "poor_km", length.amount),
    ranged("Backlog cost", "backlog_cost", money),
  ];
  return panel(
    "Budgets side by side",
    `With the budget ${chosen.scenario}, the mean IRI goes from ${iri.number(scenarios[1][0].mean_iri_m_km)} to ${iri.said(chosen.mean_iri_m_km)} by ${last}, against ${iri.number(nothing.mean_iri_m_km)} if nothing is done.`,
    html(
      "div.side-by-side",
      scenariosChart(plan, scenarios, "Mean IRI", "mean_iri_m_km", iri),
      scenariosChart(plan, scenarios, "Backlog", "past_threshold_km", length),
    ),
    legend(...scenarios.map(([row], at) => ["stroke", TONES[at], label(row.scenario)])),
    html("h3", `In ${last}, with 90% ranges`),
    table(
      "Budgets in the last year",
      [scenario, ...columns],
      scenarios.map((rows) => rows.at(-1)),
    ),
    folded("Year by year", pagedTable("Budgets by year", [scenario, year, ...columns], scenarios.flat())),
  );
}

function scenariosChart(plan, scenarios, title, name, { axis, said }) {
  const years = scenarios[0].map(({ year }) => year);
  const series = scenarios.map((rows) => rows.map((row) => row[name]));
  const lines = (year) => [
    yearName(plan, year),
    ...scenarios.map((rows) => `${label(rows[year].scenario)}: ${said(rows[year][name])}`),
  ];
  return chart({
    title: `${title} under each budget`,
    x: yearAxis(plan, [0, years.at(-1)]),
    y: axis(title, fromZero(...series)),
    draw: (frame) => series.map((values, at) => line(frame, TONES[at], years, values)),
    readout: { at: years, lines },
  });
}

function worksPanels(plan, programme, geometry) {
  const [iri, length] = [measure("m/km"), measure("km")];
  const columns = [
    numberColumn("Year", (work) => yearAxis(plan).format(work.year)),
    textColumn("Section", (work) => work.id ?? `Row ${work.row}`),
    ...["direction", "lane"].map(
      (name) => name in programme[0] && textColumn(label(name), (work) => work[name] ?? ""),
    ),
    textColumn("Treatment", (work) => (work.committed ? `${work.treatment} (committed)` : work.treatment)),
    numberColumn("Cost", (work) => money(work.cost)),
    numberColumn(length.titled("Length"), (work) => length.number(work.length_km)),
    numberColumn(iri.titled("IRI before"), (work) => iri.number(work.before_iri_m_km)),
    numberColumn(iri.titled("IRI after"), (work) => iri.number(work.after_iri_m_km)),
  ];
  const classes = PERIODS.map(([tone, to], at) => {
    const from = (PERIODS[at - 1]?.[1] ?? 0) + 1;
    const words = `${label(yearName(plan, from))}${to === from ? "" : to === Infinity ? " or later" : ` to ${yearName(plan, to)}`}`;
    return [
      tone,
      words,
      positions(programme.length, (work) => programme[work].year >= from && programme[work].year <= to),
    ];
  });
  return [
    panel(
      "Works programme",
      null,
      html("p.support", "By year, with committed works first and then the best value for money."),
      pagedTable("Works", columns, programme),
    ),
    mapPanel("Works by year", geometry, classes.toReversed()),
  ];
}
