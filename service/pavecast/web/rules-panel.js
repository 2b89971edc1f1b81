// The rule viewer: where a section lies in each membership function, and which rules fire.

import { chart, dot, legend, line, upright } from "./chart.js";
import { html, panel, svg } from "./dom.js";
import { numberColumn, pagedTable, textColumn } from "./table.js";
import { counted, label, percent, rounded, titled, toPlaces, twoPlaces, withUnit } from "./words.js";

const TONES = 5;
const tone = (position) => `series-${position % TONES}`;

const threePlaces = toPlaces(3);

/** A forecast follows a growth system if the surface has one, and else its family curve. */
function wordsFor({ surface, predicted_iri_m_km: iri, iri_growth_m_km_a_year: rate }) {
  if (rate !== undefined) {
    return {
      answer: `In its first year, this section is expected to roughen by ${threePlaces(rate)} m/km.`,
      use: " The forecast asks these rules again as the section roughens and ages.",
      column: numberColumn("Its growth (m/km a year)", ({ output }) => threePlaces(output)),
    };
  }
  return {
    answer: `A typical ${label(surface)} section with these inputs is at ${twoPlaces(iri)} m/km today.`,
    use: " The rules describe the surface as a whole. The forecast adds their rise to the measured IRI.",
    column: numberColumn("Its IRI (m/km)", ({ output }) => twoPlaces(output)),
  };
}

export function rulesPanel(explanation) {
  const [{ inputs, rules }, words] = [explanation, wordsFor(explanation)];
  const strongestFirst = rules.toSorted((one, other) => other.strength - one.strength);
  const bar = (strength) =>
    svg("svg", { "aria-hidden": "true" }, svg("rect.bar.main", { width: `${100 * strength}%`, height: 10 }));
  const share = ({ strength }) => html("span.share", bar(strength), percent(strength));
  const columns = [
    textColumn("Rule", ({ text }) => text),
    textColumn("Strength", share),
    words.column,
  ];
  const how =
    rules.length === 1
      ? "This surface has one rule, which always holds."
      : `Of its ${counted(rules.length, "rule")}, the strongest carries ${percent(strongestFirst[0].strength)} of that answer.`;
  return panel(
    "Which rules fire",
    words.answer,
    html("p.support", how, words.use),
    html("div.side-by-side", inputs.filter(({ memberships }) => memberships.length).map(membershipChart)),
    pagedTable("Rules", columns, strongestFirst),
  );
}

function membershipChart(input) {
  const { x: xs, value, unit, memberships } = input;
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
      `${label(input.name)}: ${withUnit(rounded(value), unit)}`,
      marked !== value && " (off the chart)",
    ),
    chart({
      title: `Membership functions of ${input.label}`,
      height: 190,
      x: { title: titled(input), domain: [first, last], log },
      y: { title: "Membership (0 to 1)", domain: [0, 1] },
      draw,
    }),
    legend(
      ...memberships.map(({ name, degree }, at) => ["stroke", tone(at), `${name} ${twoPlaces(degree)}`]),
    ),
  );
}
