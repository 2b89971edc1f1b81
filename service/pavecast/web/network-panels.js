// A network's forecast, drawn from the service's summary.

import { fromZero } from "./axes.js";
import { chart, dot, legend, level, line } from "./chart.js";
import { folded, html, panel, svg } from "./dom.js";
import { flagList } from "./flags.js";
import { yearAxis, yearName } from "./forecast-panel.js";
import { sectionsPanel } from "./sections-panel.js";
import { numberColumn, table } from "./table.js";
import { amount, counted, exact, label, percent, twoPlaces } from "./words.js";

const CONDITIONS = ["poor", "fair", "good"];

export function networkPanels(card, plan, answer) {
  const network = measured(plan, answer.summary);
  const flags = flagList(answer.predictions.flags, card.jobs.forecast.flags, "section");
  return [
    plan.bands === "none" ? flags : conditionPanel(network, flags),
    html(
      "div.side-by-side.roomy",
      meanPanel(network),
      plan.threshold && duePanel(network),
      treatedPanel(network),
    ),
    sectionsPanel(card, plan, answer),
  ];
}

/** By length or by count, as the summary says. */
function measured(plan, summary) {
  const [first] = summary;
  const unit = first.basis;
  const byLength = unit === "km";
  const meanName = byLength ? "mean_iri_m_km" : "unweighted_mean_iri_m_km";
  const lastRange = (name, format) =>
    `90% range ${format(summary.at(-1)[`${name}_low`])} to ${format(summary.at(-1)[`${name}_high`])}`;
  return {
    plan,
    unit,
    byLength,
    years: summary.map(({ year }) => year),
    last: yearName(plan, summary.length - 1),
    total: byLength ? first.length_km : first.sections,
    withoutLength: first.sections_without_length,
    mean: summary.map((row) => row[meanName]),
    meanRange: lastRange(meanName, twoPlaces),
    rangeOf: (state) => lastRange(`${state}_${unit}`, amount),
    of: (state) => summary.map((row) => row[`${state}_${unit}`]),
    said: (value) => (byLength ? `${amount(value)} km` : counted(value, "section")),
  };
}

const sum = (values) => values.reduce((total, value) => total + value, 0);

/** `series` holds `[tone, name, values]`, from the bottom up. */
function yearBars({ plan, years, byLength, said }, title, series, height) {
  const totals = years.map((year) => sum(series.map(([, , values]) => values[year])));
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
    y: { title: byLength ? "Length (km)" : "Sections (count)", domain: fromZero(totals), whole: !byLength },
    draw,
    readout: { at: years, lines },
  });
}

function conditionPanel(network, flags) {
  const { plan, years, total, last, said, unit, withoutLength } = network;
  const series = CONDITIONS.map((condition) => [condition, label(condition), network.of(condition)]);
  const poor = network.of("poor");
  const [good, bad, bandUnit] = plan.bands.split(/[, ]/);
  const columns = [
    numberColumn("Year", yearAxis(plan).format),
    ...series
      .toReversed()
      .map(([, name, values]) => numberColumn(`${name} (${unit})`, (year) => amount(values[year]))),
    numberColumn("Mean IRI (m/km)", (year) => twoPlaces(network.mean[year])),
  ];
  return panel(
    "Condition by year",
    `The poor share of the network goes from ${percent(poor[0] / total)} to ${percent(poor.at(-1) / total)} by ${last}.`,
    html(
      "p.support",
      `Of ${said(total)}, that is ${said(poor[0])} in ${yearName(plan, 0)} and ${said(poor.at(-1))} in ${last} (${network.rangeOf("poor")}). `,
      withoutLength > 0 &&
        `Sections are counted, as the file gives no length_km for ${amount(withoutLength)} of them.`,
    ),
    flags,
    yearBars(network, "Condition of the network by year", series, 300),
    legend(
      ["swatch", "good", `Good: under ${good} ${bandUnit}`],
      ["swatch", "fair", "Fair"],
      ["swatch", "poor", `Poor: over ${bad} ${bandUnit}`],
    ),
    folded("Year by year", table("Network by year", columns, years)),
  );
}

function meanPanel({ plan, years, mean, meanRange, last, byLength }) {
  const draw = (frame) => [
    line(frame, "main", years, mean),
    dot(frame, "main", 0, mean[0]),
    plan.threshold && level(frame, plan.threshold, `Threshold ${exact(plan.threshold)} m/km`),
  ];
  return panel(
    byLength ? "Mean roughness, by length" : "Mean roughness",
    `The mean IRI goes from ${twoPlaces(mean[0])} to ${twoPlaces(mean.at(-1))} m/km by ${last}.`,
    html("p.support", `In ${last}: ${meanRange}.`),
    chart({
      title: "Mean IRI by year",
      height: 230,
      x: yearAxis(plan, [0, years.at(-1)]),
      y: { title: "IRI (m/km)", domain: fromZero(mean, [plan.threshold]) },
      draw,
      readout: { at: years, lines: (year) => [yearName(plan, year), `Mean: ${twoPlaces(mean[year])} m/km`] },
    }),
  );
}

function duePanel(network) {
  const { plan, last, said } = network;
  const due = network.of("due");
  return panel(
    "Reaching the threshold",
    `Past ${exact(plan.threshold)} m/km already: ${said(due[0])}. Falling due by ${last}: ${said(sum(due.slice(1)))}.`,
    yearBars(network, "Reaching the threshold in each year", [["poor", "Due", due]], 230),
  );
}

function treatedPanel(network) {
  const treated = network.of("treated");
  if (!sum(treated)) return null;
  return panel(
    "Treatments",
    `The plan is expected to treat ${network.said(sum(treated))} by ${network.last}.`,
    yearBars(network, "Treated in each year", [["treated", "Treated", treated]], 230),
  );
}
