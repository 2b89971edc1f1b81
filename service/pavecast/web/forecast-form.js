// The options of a forecast: how far, against what limits, and with what treatment.

import { caseChooser, fieldNamed, Form, group, optionField } from "./form.js";
import { chosenSystem, measure } from "./units.js";
import { label } from "./words.js";

const EXAMPLE_THRESHOLD_M_KM = 3.5;
const TREATMENT = ["treatment_year", "trigger_iri_m_km", "treated_iri_m_km", "treated_surface"];
const YES_OR_NO = [
  ["", "No"],
  ["yes", "Yes"],
];

export const withoutTreatment = (plan) =>
  Object.fromEntries(Object.entries(plan).filter(([name]) => !TREATMENT.includes(name)));

/** A model may have been trained on other indices alone. */
export const hasIri = (card) => Boolean(fieldNamed(card.jobs.forecast, "iri_m_km"));

/** The fields of the indices that the model can forecast beside IRI. */
export function otherIndices(card) {
  const { fields, outputs } = card.jobs.forecast;
  const isForecast = (field) => outputs.some(({ name }) => name === `expected_${field.name}`);
  return fields.filter((field) => field.name !== "iri_m_km" && isForecast(field));
}

/** The limits of fair in m/km, or none. */
function modelBands(card) {
  const bands = card.parts.forecast?.bands;
  const { per } = measure("m/km", bands?.unit === "in/mi" ? "us" : "metric");
  return bands ? [bands.good_below / per, bands.poor_above / per] : [];
}

export function usualThreshold(card) {
  const [, poor = EXAMPLE_THRESHOLD_M_KM] = modelBands(card);
  return chosenSystem() === "us" ? poor : Number(poor.toFixed(1));
}

function problemsBetween({ trigger_iri_m_km: trigger, treated_iri_m_km: after, good_below, poor_above }) {
  const hasABand = good_below !== undefined || poor_above !== undefined;
  return [
    after >= trigger && { field: "treated_iri_m_km", message: "must be under the IRI that is treated" },
    hasABand &&
      !(good_below < poor_above) && {
        field: "poor_above",
        message: "give both limits, this one the higher, or neither",
      },
  ].filter(Boolean);
}

/**
 * Gives `{ form, nodes, request(values) }`, the last being the form's values as the service's options. A
 * network's form also has its condition bands and its start year.
 */
export function forecastForm(card, { network }) {
  const [job, scope] = [card.jobs.forecast, network ? "network" : "section"];
  const form = new Form(scope, problemsBetween);
  const [threshold, bands, withIri] = [usualThreshold(card), modelBands(card), hasIri(card)];
  const number = (name, title, unit, usual, more) =>
    form.add({ ...optionField(job, name), title, unit, ...more }, usual);

  const surfaces = fieldNamed(job, "surface").choices.map((surface) => [surface, label(surface)]);
  const after = [
    withIri && number("treated_iri_m_km", "IRI after", "m/km", 1, { placeholder: "The usual" }),
    form.add({
      name: "treated_surface",
      title: "New surface",
      choices: [["", "Unchanged"], ...surfaces],
      wide: true,
    }),
  ].filter(Boolean);
  const year = number("treatment_year", "In year", "", 5, { required: true });
  const trigger = withIri && number("trigger_iri_m_km", "On reaching", "m/km", threshold, { required: true });
  const treatment = caseChooser(scope, "When to treat", [
    ["none", network ? "Never, or as in the file" : "Never", []],
    ["year", "In a given year", [year, ...after]],
    ...(withIri ? [["trigger", "On reaching an IRI", [trigger, ...after]]] : []),
  ]);
  const others = otherIndices(card);
  const indexFields = ({ name, unit }) => [
    withIri && form.add({ name: `with_${name}`, title: label(name), choices: YES_OR_NO }),
    number(`limit_${name}`, `${label(name)} limit`, unit, null, { placeholder: "None" }),
  ];
  const band = (name, usual) =>
    form.add(
      { ...optionField(job, "threshold"), name, description: "", unit: "m/km", placeholder: "Your limit" },
      usual,
    );

  const nodes = [
    group(
      "Forecast",
      number("years", "Horizon", "years", job.options.years.default, { required: true }),
      withIri && number("threshold", "Threshold", "m/km", threshold, { placeholder: "None" }),
      number("traffic_growth_percent", "Traffic growth", "%/yr", null, { placeholder: "0" }),
      network && number("start_year", "Start year", "", null, { placeholder: "At survey" }),
    ),
    others.length > 0 && group(withIri ? "Also forecast" : "Limits", others.map(indexFields)),
    group("Treatment", treatment, year, trigger, after),
    network &&
      withIri &&
      group("Condition bands", band("good_below", bands[0]), band("poor_above", bands[1])),
  ];

  function request({ good_below: good, poor_above: poor, ...values }) {
    const plan = Object.fromEntries(Object.entries(values).filter(([name]) => !name.startsWith("with_")));
    if (!withIri) return { ...plan, indices: others.map(({ name }) => name) };
    const asked = others.filter(({ name }) => values[`with_${name}`] || `limit_${name}` in values);
    if (asked.length) plan.indices = ["iri_m_km", ...asked.map(({ name }) => name)];
    // The model's own bands go unsaid, as only they can bring the US rule's overall rating.
    if (!network || (good && good === bands[0] && poor === bands[1])) return plan;
    return { ...plan, bands: good ? `${good},${poor}` : "none" };
  }
  return { form, nodes, request };
}
