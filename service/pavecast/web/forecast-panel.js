// One section's forecast of each index: in words, as a chart, and year by year.

import { folded, html, panel } from "./dom.js";
import { flagList } from "./flags.js";
import { forecastChart } from "./forecast-chart.js";
import { fieldNamed } from "./form.js";
import { numberColumn, table, textColumn } from "./table.js";
import { measure, titled } from "./units.js";
import { counted, label, listed, percent } from "./words.js";
import { yearAxis, yearName } from "./years.js";

const IRI = "iri_m_km";

/** The indices that are forecast, each with its title, its unit, and any limit that it was given. */
export function indicesOf(card, plan) {
  return (plan.indices ?? [IRI]).map((name) => {
    const field = fieldNamed(card.jobs.forecast, name);
    const limit = name === IRI ? plan.threshold : plan[`limit_${name}`];
    const limitName = name === IRI ? "Threshold" : "Limit";
    return { ...measure(field.unit), name, title: label(name), limit, limitName };
  });
}

function curveOf(prediction, { name }) {
  const treatedIn = prediction.treatment_years?.split(" ").map(Number) ?? [];
  const isIri = name === IRI;
  return {
    title: treatedIn.length ? "With treatment" : "Untreated",
    median: prediction[`predicted_${name}`],
    low: prediction[`predicted_${name}_low`],
    high: prediction[`predicted_${name}_high`],
    chance: prediction[isIri ? "probability_past_threshold" : `probability_past_limit_${name}`],
    dueYear: prediction[isIri ? "years_to_threshold" : `years_to_limit_${name}`],
    earliest: isIri ? prediction.years_to_threshold_low : null,
    latest: prediction.years_to_threshold_high,
    beyondFrom: prediction.extrapolated_from_year,
    worksYear: prediction.detected_works_year,
    treatedIn,
  };
}

/**
 * `predictions` holds the section's forecast, and then perhaps the same under a treatment. `surveys` are the
 * rows that it was made from, if they have dates.
 */
export function forecastPanels(card, plan, predictions, surveys = []) {
  const indices = indicesOf(card, plan);
  const flags = flagList(
    predictions.map((prediction) => prediction.flags),
    card.jobs.forecast.flags,
  );
  const panels = indices.map((index, at) => {
    const curves = predictions.map((prediction) => curveOf(prediction, index));
    return indexPanel(plan, index, curves, surveys, at === 0 && flags);
  });
  const columns = [
    textColumn("Date", (survey) => survey.survey_date),
    ...indices.map(({ name, number }) =>
      numberColumn(titled(fieldNamed(card.jobs.forecast, name)), (survey) => number(survey[name])),
    ),
  ];
  return [panels, surveys.length > 1 && folded("Past surveys", table("Past surveys", columns, surveys))];
}

function indexPanel(plan, index, curves, surveys, flags) {
  const [first, second] = curves;
  const title = index.name === IRI ? "Roughness forecast" : `${index.title} forecast`;
  if (first.median[0] === null) return panel(title, "This model has no growth of it on this surface.");
  const shown = second?.treatedIn.length ? curves : [first];
  const columns = shown.flatMap(({ title: name, median, low, high }) => [
    numberColumn(index.titled(`${name}: ${index.title}`), (year) => index.number(median[year])),
    numberColumn(index.titled("90% band"), (year) => index.range(low[year], high[year])),
  ]);
  const yearColumn = numberColumn("Year", yearAxis(plan).format);
  const tableTitle = index.name === IRI ? "Forecast by year" : `${index.title} by year`;
  return panel(
    title,
    [headline(plan, index, first), second && index.name === IRI && yearsBought(plan, index, first, second)],
    html("p.support", support(plan, index, first)),
    second && html("p.support", treatmentEffect(plan, index, first, second)),
    flags,
    forecastChart(plan, index, shown, surveys),
    folded("Year by year", table(tableTitle, [yearColumn, ...columns], [...first.median.keys()])),
  );
}

function headline(plan, { limit, limitName, stated, said }, { median, dueYear }) {
  const last = yearName(plan, median.length - 1);
  if (limit === undefined) return `This section is expected to be at ${said(median.at(-1))} in ${last}.`;
  if (dueYear === 0) {
    return `This section is already at or past the ${limitName.toLowerCase()} of ${stated(limit)}.`;
  }
  if (dueYear === null) return `This section is not expected to reach ${stated(limit)} by ${last}.`;
  return `This section is expected to reach ${stated(limit)} in ${yearName(plan, dueYear)}.`;
}

/** The years under the threshold, from the first treatment on, that the untreated curve spends over it. */
function yearsBought(plan, { limit }, { dueYear }, { median, treatedIn: [treatedYear] }) {
  if (!treatedYear || !Number.isFinite(dueYear)) return null;
  const again = median.findIndex((value, year) => year >= treatedYear && value >= limit);
  const years = (again < 0 ? median.length : again) - Math.max(dueYear, treatedYear);
  if (years <= 0) return " Treatment buys it no time.";
  return again < 0
    ? ` Treatment buys at least ${counted(years, "year")}, to the end of the forecast.`
    : ` Treatment buys ${counted(years, "year")}, until ${yearName(plan, again)}.`;
}

function support(plan, index, { median, low, high, chance, dueYear, earliest, latest }) {
  const last = yearName(plan, median.length - 1);
  const course = `${index.title} goes from ${index.number(median[0])} to ${index.said(median.at(-1))} by ${last}`;
  if (low.at(-1) === null) return `${course}. This model gives no band, so the uncertainty is unknown.`;
  const banded = `${course} (90% band ${index.range(low.at(-1), high.at(-1))}).`;
  if (!chance || dueYear === 0) return banded;
  const risk = `${banded} The chance of being past ${index.stated(index.limit)} then is ${percent(chance.at(-1))}.`;
  if (!Number.isFinite(earliest)) return risk;
  const atLatest = latest === null ? `not until after ${last}` : `as late as ${yearName(plan, latest)}`;
  return `${risk} It could get there as early as ${yearName(plan, earliest)}, or ${atLatest}.`;
}

function treatmentEffect(plan, index, untreated, { median, treatedIn }) {
  const last = yearName(plan, median.length - 1);
  if (!treatedIn.length) return `No treatment falls due by ${last}.`;
  const when = listed(treatedIn.map((year) => yearName(plan, year)));
  const against = `against ${index.number(untreated.median.at(-1))} untreated`;
  return [html("b", `Treated in ${when}`), `, it is at ${index.said(median.at(-1))} in ${last}, ${against}.`];
}
