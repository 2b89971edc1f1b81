// The chart of one index of one section: its past surveys, and its forecast with and without a treatment.

import { fromZero } from "./axes.js";
import { band, chart, dot, legend, level, line, upright } from "./chart.js";
import { svg } from "./dom.js";
import { yearAxis, yearName } from "./years.js";

const MS_A_YEAR = 365.25 * 86_400_000;

/** Each reading of the index, with its place in years from the forecast's year 0. */
function readingsOf(plan, index, surveys) {
  const zero = plan.start_year ? Date.UTC(plan.start_year, 0) : Date.parse(surveys.at(-1)?.survey_date);
  return surveys
    .filter((survey) => index.name in survey)
    .map(({ survey_date: date, [index.name]: value }) => ({
      date,
      value,
      year: (Date.parse(date) - zero) / MS_A_YEAR,
    }));
}

/** `curves` are as `curveOf` gives them, and `surveys` are in order of date. */
export function forecastChart(plan, index, curves, surveys) {
  const [first] = curves;
  const years = [...first.median.keys()];
  const tones = curves.map((curve) => (curve.treatedIn.length ? "treated" : "main"));
  const beyond = Math.min(...curves.map((curve) => curve.beyondFrom ?? Infinity));
  const readings = readingsOf(plan, index, surveys);
  const afterWorks = readings.find(({ date }) => Number(date.slice(0, 4)) === first.worksYear);
  const past = readings.filter(({ year }) => year < 0);

  function draw(frame) {
    const { x, top, bottom, right } = frame;
    const shadeFrom = x(Math.max(beyond - 0.5, 0));
    const marks = curves.map((curve, at) => {
      // Until its first treatment, the second curve lies on the first; there it drops from it.
      const from = at ? curve.treatedIn[0] : 0;
      const [xs, median, low, high] = [years, curve.median, curve.low, curve.high].map((list) =>
        list.slice(from),
      );
      return [
        band(frame, tones[at], xs, low, high),
        line(frame, tones[at], [from, ...xs], [first.median[from], ...median]),
        curve.treatedIn.map((year) => dot(frame, "treated", year, curve.median[year])),
      ];
    });
    return [
      beyond < Infinity &&
        svg("rect.beyond", { x: shadeFrom, y: top, width: right - shadeFrom, height: bottom - top }),
      afterWorks && upright(frame, "works", afterWorks.year),
      marks,
      index.limit !== undefined &&
        level(frame, index.limit, `${index.limitName} ${index.stated(index.limit)}`),
      dot(frame, "main", 0, first.median[0]),
      readings.map(({ year, value }) => dot(frame, "measured", year, value)),
      first.dueYear > 0 && dot(frame, "limit", first.dueYear, first.median[first.dueYear]),
    ];
  }

  function lines(position) {
    const [reading, year] = [past[position], position - past.length];
    if (reading) return [reading.date, `Measured: ${index.said(reading.value)}`];
    return [
      yearName(plan, year),
      ...curves.map(({ title, median, low, high }) => {
        const within = low[year] === null ? "" : ` (${index.range(low[year], high[year])})`;
        return `${title}: ${index.said(median[year])}${within}`;
      }),
    ];
  }
  const at = [...past.map(({ year }) => year), ...years];
  const drawn = [readings.map(({ value }) => value), ...curves.flatMap(({ median, high }) => [median, high])];
  return [
    chart({
      title: `Forecast ${index.title} by year`,
      height: index.name === "iri_m_km" ? 330 : 240,
      x: yearAxis(plan, [Math.floor(at[0]), years.at(-1)]),
      y: index.axis(index.title, fromZero([index.limit], ...drawn)),
      draw,
      readout: { at, lines },
    }),
    legend(
      readings.length > 0 && ["point", "measured", "Surveys"],
      afterWorks && ["stroke", "works", `Works detected by the ${first.worksYear} survey`],
      ...curves.map(({ title }, position) => ["stroke", tones[position], title]),
      first.low.at(-1) !== null && ["wash", tones[0], "90% band"],
      beyond < Infinity && ["swatch", "beyond", "Outside the model's data"],
    ),
  ];
}
