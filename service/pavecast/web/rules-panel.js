// The rule viewer: where a section lies in each membership function, and which rules fire.

import { chart, dot, legend, line, upright } from "./chart.js";
import { html, panel, svg } from "./dom.js";
import { numberColumn, pagedTable, textColumn } from "./table.js";
import { measure } from "./units.js";
import { counted, label, percent, rounded, toPlaces, twoPlaces, withUnit } from "./words.js";

const TONES = 5;
const tone = (position) => `series-${position % TONES}`;

/** A forecast follows a growth system if the surface has one, and else its family curve. */
function wordsFor({ surface, predicted_iri_m_km: iri, iri_growth_m_km_a_year: rate, rate_factor: factor }) {
  const { unit, per, shown, said, number, titled } = measure("m/km");
  if (rate !== undefined) {
    const fine = (value) => toPlaces(per === 1 ? 3 : 1)(shown(value));
    return {
      answer: `In its first year, this section is expected to roughen by ${fine(rate * (factor ?? 1))} ${unit}.`,
      use: " The forecast asks these rules again as the section roughens and ages.",
      column: numberColumn(`Its growth (${unit} a year)`, ({ output }) => fine(output)),
    };
  }
  return {
    answer: `A typical ${label(surface)} section with these inputs is at ${said(iri)} today.`,
    use: " The rules describe the surface as a whole. The forecast adds their rise to the measured IRI.",
    column: numberColumn(titled("Its IRI"), ({ output }) => number(output)),
  };
}

export function rulesPanel(explanation) {
  const [{ inputs, rules }, words] = [explanation, wordsFor(explanation)];
  const strongestFirst = rules.toSorted((one, other) => other.strength - one.strength);
  const bar = (strength) =>
    svg("svg", { "aria-hidden": "true" }, svg("rect.bar.main", { width: `${100 * strength}%`, height: 10 }));
  const share = ({ strength }) => html("span.share", bar(strength), percent(strength));
  const columns = [textColumn("Rule", ({ text }) => text), textColumn("Strength", share), words.column];
  const how =
    rules.length === 1
      ? "This surface has one rule, which always holds."
      : `Of its ${counted(rules.length, "rule")}, the strongest carries ${percent(strongestFirst[0].strength)} of that answer.`;
  const { rate_factor: factor } = explanation;
  const calibration = factor && ` Calibration multiplies the rise that they give by ${twoPlaces(factor)}.`;
  return panel(
    "Which rules fire",
    words.answer,
    html("p.support", how, words.use, calibration),
    html("div.side-by-side", inputs.filter(({ memberships }) => memberships.length).map(membershipChart)),
    pagedTable("Rules", columns, strongestFirst),
  );
}

function membershipChart(input) {
  const { x: xs, value, memberships } = input;
  const { unit, shown, axis } = measure(input.unit);
  const [first, last] = [xs[0], xs.at(-1)];
  const marked = Math.min(Math.max(value, first), last);
  // The service spaces the samples of a logarithmic input by ratio.
  const log = first >= 0 && xs[xs.length >> 1] < first + 0.4 * (last - first);
  const draw = (frame) => [
    memberships.map(({ curve }, at) => line(frame, tone(at), xs, curve)),
    upright(frame, "marker", marked),
    marked === value && memberships.map(({ degree }, at) => dot(frame, tone(at), value, degree)),
  ];
  return html(
    "div",
    html(
      "h3",
      `${label(input.name)}: ${withUnit(rounded(shown(value)), unit)}`,
      marked !== value && " (off the chart)",
    ),
    chart({
      title: `Membership functions of ${input.label}`,
      height: 190,
      x: { ...axis(label(input.name), [first, last]), log },
      y: { title: "Membership (0 to 1)", domain: [0, 1] },
      draw,
    }),
    legend(
      ...memberships.map(({ name, degree }, at) => ["stroke", tone(at), `${name} ${twoPlaces(degree)}`]),
    ),
  );
}
