// The options of a forecast: how far, against what threshold, and with what treatment.

import { caseChooser, fieldNamed, Form, group, refusalOf } from "./form.js";
import { label } from "./words.js";

const IN_MI_PER_M_KM = 63.36;
const EXAMPLE_THRESHOLD_M_KM = 3.5;
const TREATMENT = ["treatment_year", "trigger_iri_m_km", "treated_iri_m_km", "treated_surface"];

export const withoutTreatment = (plan) =>
  Object.fromEntries(Object.entries(plan).filter(([name]) => !TREATMENT.includes(name)));

/** Gives `{ form, nodes, values() }`. A network's form also has its condition bands and its start year. */
export function planForm(card, { network }) {
  const job = card.jobs.forecast;
  const form = new Form();
  const bands = card.parts.forecast?.bands ?? { unit: "m/km" };
  const poorMKm = bands.poor_above / (bands.unit === "in/mi" ? IN_MI_PER_M_KM : 1);
  const threshold = (poorMKm || EXAMPLE_THRESHOLD_M_KM).toFixed(1);
  const number = (name, title, unit, value, more) => {
    const description = job.options[name]?.description;
    return form.add({ kind: "number", low: 0, description, name, title, unit, ...more }, value);
  };

  const surfaces = fieldNamed(job, "surface").choices.map((surface) => [surface, label(surface)]);
  const after = [
    number("treated_iri_m_km", "IRI after", "m/km", "1.0"),
    form.add({
      name: "treated_surface",
      title: "New surface",
      choices: [["", "Unchanged"], ...surfaces],
      wide: true,
    }),
  ];
  const year = number("treatment_year", "In year", "", 5);
  const trigger = number("trigger_iri_m_km", "On reaching", "m/km", threshold);
  const treatment = caseChooser("When to treat", [
    ["none", network ? "Never, or as in the file" : "Never", []],
    ["year", "In a given year", [year, ...after]],
    ["trigger", "On reaching an IRI", [trigger, ...after]],
  ]);

  const nodes = [
    group(
      "Forecast",
      number("years", "Horizon", "years", job.options.years.default),
      number("threshold", "Threshold", "m/km", threshold),
      number("traffic_growth_percent", "Traffic growth", "%/yr", null, { low: -Infinity, placeholder: "0" }),
      network && number("start_year", "Start year", "", null, { placeholder: "At survey" }),
    ),
    group("Treatment", treatment, year, trigger, after),
    network &&
      group(
        "Condition bands",
        number("good_below", "Good below", bands.unit, bands.good_below, { placeholder: "Your limit" }),
        number("poor_above", "Poor above", bands.unit, bands.poor_above, { placeholder: "Your limit" }),
      ),
  ];

  function values() {
    const { good_below: good, poor_above: poor, ...plan } = form.values();
    if (!network) return plan;
    if (good === undefined && poor === undefined) return { ...plan, bands: "none" };
    if (!(good < poor)) throw refusalOf("poor_above", "give both limits, this one the higher, or neither");
    return { ...plan, bands: `${good},${poor} ${bands.unit}` };
  }
  return { form, nodes, values };
}
