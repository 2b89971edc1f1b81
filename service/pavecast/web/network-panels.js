// A network's forecast, drawn from the service's summary.

import { fromZero } from "./axes.js";
import { band, chart, dot, legend, level, line } from "./chart.js";
import { folded, html, panel, replace, svg } from "./dom.js";
import { flagList } from "./flags.js";
import { indicesOf } from "./forecast-panel.js";
import { chooser } from "./form.js";
import { sectionPanels } from "./sections-panel.js";
import { numberColumn, pagedTable, rangedColumn, table, textColumn } from "./table.js";
import { measure } from "./units.js";
import { amount, counted, label, percent } from "./words.js";
import { yearAxis, yearName } from "./years.js";

const CONDITIONS = ["poor", "fair", "good"];

export function networkPanels(card, plan, answer) {
  const indices = indicesOf(card, plan);
  const network = measured(plan, answer.network_summary ?? answer.summary);
  const flags = flagList(answer.predictions.flags, card.jobs.forecast.flags, "section");
  const columns = totalColumns(network, indices);
  const yearColumn = numberColumn("Year", (row) => yearAxis(plan).format(row.year));
  return [
    network.has("poor") ? conditionPanel(network, flags) : flags,
    html(
      "div.side-by-side.roomy",
      indices.map((index) => [
        meanPanel(network, index),
        index.limit !== undefined && duePanel(network, index),
      ]),
      treatedPanel(network),
    ),
    panel(
      "Totals",
      null,
      html("p.support", "Each is an expected value, with its 90% range under it."),
      folded("Year by year", table("Network by year", [yearColumn, ...columns], network.summary)),
      answer.network_summary && groupTotals(network, columns, answer.summary),
    ),
    sectionPanels(card, plan, answer),
  ];
}

/** By length or by count, as the summary says. */
function measured(plan, summary) {
  const [first] = summary;
  const [basis, byLength] = [first.basis, first.basis === "km"];
  const length = measure("km");
  const figure = byLength ? length.amount : amount;
  const last = summary.at(-1);
  return {
    plan,
    summary,
    basis,
    byLength,
    figure,
    unit: byLength ? length.unit : "sections",
    axis: (domain) =>
      byLength ? length.axis("Length", domain) : { title: "Sections (count)", domain, whole: true },
    years: summary.map(({ year }) => year),
    last: yearName(plan, last.year),
    totalOf: (row) => (byLength ? row.length_km : row.sections),
    meanName: (index) => `${byLength ? "" : "unweighted_"}mean_${index.name}`,
    lastRange: (state) =>
      `90% range ${figure(last[`${state}_${basis}_low`])} to ${figure(last[`${state}_${basis}_high`])}`,
    has: (state) => `${state}_${basis}` in first,
    of: (state) => summary.map((row) => row[`${state}_${basis}`]),
    said: (value) => (byLength ? `${figure(value)} ${length.unit}` : counted(value, "section")),
  };
}

const stateNames = ({ name }) =>
  name === "iri_m_km"
    ? { due: "due", past: "past_threshold" }
    : { due: `due_${name}`, past: `past_limit_${name}` };

function totalColumns(network, indices) {
  const { basis, unit, figure, has } = network;
  const total = (title, state) =>
    has(state) && rangedColumn(`${title} (${unit})`, (row, end) => row[`${state}_${basis}${end}`], figure);
  const ofIndex = (index) => [
    rangedColumn(
      index.titled(`Mean ${index.title}`),
      (row, end) => row[network.meanName(index) + end],
      index.number,
    ),
    total(`${index.title} past its ${index.limitName.toLowerCase()}`, stateNames(index).past),
  ];
  return [
    ...CONDITIONS.toReversed().map((condition) => total(label(condition), condition)),
    ...indices.flatMap(ofIndex),
    network.of("treated").some(Boolean) && total("Treated", "treated"),
  ];
}

function groupTotals({ plan, years, unit, figure, totalOf }, columns, rows) {
  // The service puts the group's column first, under another name if the summary has one like it.
  const [name] = Object.keys(rows[0]);
  const leading = [
    textColumn(plan.by, (row) => row[name] ?? "Blank"),
    numberColumn("Year", (row) => yearAxis(plan).format(row.year)),
    numberColumn(`All (${unit})`, (row) => figure(totalOf(row))),
  ];
  const holder = html("div");
  const choices = [...years.map((year) => [year, label(yearName(plan, year))]), ["", "Every year"]];
  const [field, select] = chooser("Groups in", choices, show);
  function show() {
    const shown = rows.filter(({ year }) => select.value === "" || year === Number(select.value));
    replace(holder, pagedTable("Totals by group", [...leading, ...columns], shown));
  }
  select.value = years.at(-1);
  show();
  return [html("div.row", field), holder];
}

/** `series` holds `[tone, name, values]`, from the bottom up. */
function yearBars({ plan, years, axis, said }, title, series, height) {
  const tops = years.map((year) => series.reduce((top, [, , values]) => top + values[year], 0));
  function draw({ x, y }) {
    const width = Math.min((x(1) - x(0)) * 0.74, 56);
    return years.map((year) => {
      let below = 0;
      return series.map(([tone, , values]) => {
        const [bottom, top] = [y(below), y((below += values[year]))];
        return svg(`rect.bar.${tone}`, { x: x(year) - width / 2, y: top, width, height: bottom - top });
      });
    });
  }
  const lines = (year) => [
    yearName(plan, year),
    ...series.map(([, name, values]) => `${name}: ${said(values[year])}`).reverse(),
  ];
  return chart({
    title,
    height,
    x: yearAxis(plan, [-0.6, years.at(-1) + 0.6]),
    y: axis(fromZero(tops)),
    draw,
    readout: { at: years, lines },
  });
}

function conditionPanel(network, flags) {
  const { plan, last, said, summary } = network;
  const series = CONDITIONS.map((condition) => [condition, label(condition), network.of(condition)]);
  const [poor, total, withoutLength] = [
    network.of("poor"),
    network.totalOf(summary[0]),
    summary[0].sections_without_length,
  ];
  return panel(
    "Condition by year",
    `The poor share of the network goes from ${percent(poor[0] / total)} to ${percent(poor.at(-1) / total)} by ${last}.`,
    html(
      "p.support",
      `Of ${said(total)}, that is ${said(poor[0])} in ${yearName(plan, 0)} and ${said(poor.at(-1))} in ${last} (${network.lastRange("poor")}). `,
      withoutLength > 0 &&
        `Sections are counted, as the file gives no length for ${amount(withoutLength)} of them.`,
    ),
    flags,
    yearBars(network, "Condition of the network by year", series, 300),
    legend(...series.toReversed().map(([tone, name]) => ["swatch", tone, name])),
  );
}

function meanPanel({ plan, years, summary, meanName, last, byLength }, index) {
  const [mean, low, high] = ["", "_low", "_high"].map((end) =>
    summary.map((row) => row[meanName(index) + end]),
  );
  if (mean[0] === null) return null;
  const draw = (frame) => [
    band(frame, "main", years, low, high),
    line(frame, "main", years, mean),
    dot(frame, "main", 0, mean[0]),
    index.limit !== undefined && level(frame, index.limit, `${index.limitName} ${index.stated(index.limit)}`),
  ];
  const lines = (year) => [
    yearName(plan, year),
    `Mean: ${index.said(mean[year])} (${index.range(low[year], high[year])})`,
  ];
  const noun = index.name === "iri_m_km" ? "roughness" : index.title.toLowerCase();
  return panel(
    `Mean ${noun}${byLength ? ", by length" : ""}`,
    `It goes from ${index.number(mean[0])} to ${index.said(mean.at(-1))} by ${last}.`,
    html("p.support", `In ${last}: 90% range ${index.range(low.at(-1), high.at(-1))}.`),
    chart({
      title: `Mean ${noun} by year`,
      height: 230,
      x: yearAxis(plan, [0, years.at(-1)]),
      y: index.axis(index.title, fromZero(high, [index.limit])),
      draw,
      readout: { at: years, lines },
    }),
  );
}

function duePanel(network, index) {
  const [{ last, said }, { due, past }] = [network, stateNames(index)];
  const title = index.name === "iri_m_km" ? "Reaching the threshold" : `${index.title} reaching its limit`;
  return panel(
    title,
    `Past ${index.stated(index.limit)}: ${said(network.of(past)[0])} already, and ${said(network.of(past).at(-1))} in ${last}.`,
    html(
      "p.support",
      `In ${last}: ${network.lastRange(past)}. The bars show what first gets there in each year.`,
    ),
    yearBars(network, `${title} in each year`, [["poor", "Due", network.of(due)]], 230),
  );
}

function treatedPanel(network) {
  const treated = network.of("treated");
  const most = Math.max(...treated);
  if (!most) return null;
  return panel(
    "Treatments",
    `The most is treated in ${yearName(network.plan, treated.indexOf(most))}: ${network.said(most)}.`,
    yearBars(network, "Treated in each year", [["treated", "Treated", treated]], 230),
  );
}
