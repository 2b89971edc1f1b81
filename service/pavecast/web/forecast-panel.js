// One section's forecast: in words, as a chart, and year by year.

import { fromZero } from "./axes.js";
import { band, chart, dot, legend, level, line } from "./chart.js";
import { folded, html, panel, svg } from "./dom.js";
import { flagList } from "./flags.js";
import { numberColumn, table } from "./table.js";
import { exact, interval, listed, twoPlaces } from "./words.js";

export const yearName = (plan, year) => (plan.start_year ? `${plan.start_year + year}` : `year ${year}`);

export const yearAxis = (plan, domain) => ({
  title: plan.start_year ? "Calendar year" : "Years from the survey",
  domain,
  whole: true,
  format: (year) => String((plan.start_year ?? 0) + year),
});

const curveOf = (prediction) => ({
  ...prediction,
  iri: prediction.predicted_iri_m_km,
  low: prediction.predicted_iri_m_km_low,
  high: prediction.predicted_iri_m_km_high,
  treatedIn: prediction.treatment_years?.split(" ").map(Number) ?? [],
});

/** `predictions` holds the section's forecast, and then perhaps the same under a treatment. */
export function forecastPanel(card, plan, predictions) {
  const curves = predictions.map(curveOf);
  const [first, second] = curves;
  const years = [...first.iri.keys()];
  const names = curves.map((curve) => (curve.treatedIn.length ? "With treatment" : "Untreated"));
  const shown = second?.treatedIn.length ? curves : [first];
  const columns = shown.flatMap((curve, at) => [
    numberColumn(`${names[at]}: IRI (m/km)`, (year) => twoPlaces(curve.iri[year])),
    numberColumn("90% band (m/km)", (year) => interval(curve.low[year], curve.high[year])),
  ]);
  const yearColumn = numberColumn("Year", yearAxis(plan).format);
  return panel(
    "Roughness forecast",
    headline(plan, first),
    html("p.support", support(plan, first)),
    second && html("p.support", treatmentEffect(plan, first, second)),
    flagList(
      shown.map((curve) => curve.flags),
      card.jobs.forecast.flags,
    ),
    forecastChart(plan, shown, names, years),
    folded("Year by year", table("Forecast by year", [yearColumn, ...columns], years)),
  );
}

function headline(plan, { iri, threshold_status: status, years_to_threshold: year }) {
  const last = yearName(plan, iri.length - 1);
  const threshold = `${exact(plan.threshold)} m/km`;
  if (status === "already_past") return `This section is already at or over the threshold of ${threshold}.`;
  if (status === "within_horizon")
    return `This section is expected to reach ${threshold} in ${yearName(plan, year)}.`;
  if (status) return `This section is expected to stay under ${threshold} through ${last}.`;
  return `This section is expected to be at ${twoPlaces(iri.at(-1))} m/km in ${last}.`;
}

function support(plan, curve) {
  const { iri, low, high, years_to_threshold_low: earliest, years_to_threshold_high: latest } = curve;
  const last = yearName(plan, iri.length - 1);
  const course = `IRI goes from ${twoPlaces(iri[0])} to ${twoPlaces(iri.at(-1))} m/km by ${last}`;
  if (low.at(-1) === null) return `${course}. This model gives no band, so the uncertainty is unknown.`;
  const banded = `${course} (90% band ${interval(low.at(-1), high.at(-1))}).`;
  if (!Number.isFinite(earliest) || curve.threshold_status === "already_past") return banded;
  const atLatest = latest === null ? `not until after ${last}` : `as late as ${yearName(plan, latest)}`;
  return `${banded} It could reach the threshold as early as ${yearName(plan, earliest)}, or ${atLatest}.`;
}

function treatmentEffect(plan, untreated, { iri, treatedIn }) {
  const last = yearName(plan, iri.length - 1);
  if (!treatedIn.length) return `No treatment falls due by ${last}.`;
  const when = listed(treatedIn.map((year) => yearName(plan, year)));
  const against = `against ${twoPlaces(untreated.iri.at(-1))} untreated`;
  return [
    html("b", `Treated in ${when}`),
    `, it is at ${twoPlaces(iri.at(-1))} m/km in ${last}, ${against}.`,
  ];
}

function forecastChart(plan, curves, names, years) {
  const tones = curves.map((curve) => (curve.treatedIn.length ? "treated" : "main"));
  const beyond = Math.min(...curves.map((curve) => curve.extrapolated_from_year ?? Infinity));
  const [first] = curves;

  function draw(frame) {
    const { x, top, bottom, right } = frame;
    const shadeFrom = Math.max(x(beyond - 0.5), frame.left);
    const marks = curves.map((curve, at) => {
      // Until its first treatment, the second curve lies on the first; there it drops from it.
      const from = at ? curve.treatedIn[0] : 0;
      const [xs, iri, low, high] = [years, curve.iri, curve.low, curve.high].map((list) => list.slice(from));
      return [
        band(frame, tones[at], xs, low, high),
        line(frame, tones[at], [from, ...xs], [first.iri[from], ...iri]),
        curve.treatedIn.map((year) => dot(frame, "treated", year, curve.iri[year])),
      ];
    });
    return [
      beyond < Infinity &&
        svg("rect.beyond", { x: shadeFrom, y: top, width: right - shadeFrom, height: bottom - top }),
      marks,
      plan.threshold && level(frame, plan.threshold, `Threshold ${exact(plan.threshold)} m/km`),
      dot(frame, "main", 0, first.iri[0]),
      first.years_to_threshold > 0 &&
        dot(frame, "limit", first.years_to_threshold, first.iri[first.years_to_threshold]),
    ];
  }

  const lines = (year) => [
    yearName(plan, year),
    ...curves.map(({ iri, low, high }, at) => {
      const within = low[year] === null ? "" : ` (${interval(low[year], high[year])})`;
      return `${names[at]}: ${twoPlaces(iri[year])} m/km${within}`;
    }),
  ];
  return [
    chart({
      title: "Forecast IRI by year",
      height: 330,
      x: yearAxis(plan, [0, years.at(-1)]),
      y: {
        title: "IRI (m/km)",
        domain: fromZero([plan.threshold], ...curves.flatMap(({ iri, high }) => [iri, high])),
      },
      draw,
      readout: { at: years, lines },
    }),
    legend(
      ...tones.map((tone, at) => ["stroke", tone, names[at]]),
      first.low.at(-1) !== null && ["wash", tones[0], "90% band"],
      beyond < Infinity && ["swatch", "beyond", "Outside the model's data"],
    ),
  ];
}
