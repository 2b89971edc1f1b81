// The view of one typed section, for a roughness model.

import { post } from "./api.js";
import { html, panel } from "./dom.js";
import { forecastForm, hasIri, withoutTreatment } from "./forecast-form.js";
import { forecastPanels } from "./forecast-panel.js";
import { blamed, caseChooser, fieldNamed, Form, group, liveForm, readForms } from "./form.js";
import { failure, Outlet } from "./outlet.js";
import { rulesPanel } from "./rules-panel.js";
import { label } from "./words.js";

export const TRAFFIC_FORMS = ["cumulative_esal", "annual_esal", "aadt"];
const WITH_AADT = ["truck_percent", "esal_per_truck", "direction_percent", "lane_percent"];
// What one typed section has no use for, or takes from the plan's own form.
const NOT_ASKED =
  /^(id|direction|lane|survey_date|surfacing_date|length_km|traffic_growth_percent|treat.*|trigger.*)$/;
const PLACEHOLDERS = new Map([
  ["direction_percent", "50"],
  ["lane_percent", "100"],
  ["age_years", "If known"],
  ["iri_m_km", "If known"],
  ["rut_mm", "If known"],
  ["crack_pct", "If known"],
]);

function sectionFields(card, form) {
  const job = card.jobs.forecast;
  const add = (name, more) =>
    form.add({ ...fieldNamed(job, name), placeholder: PLACEHOLDERS.get(name), ...more }, job.example[name]);
  const forms = fieldNamed(job, "annual_esal") ? TRAFFIC_FORMS : [];
  const trafficNames = forms.length ? [...forms, ...WITH_AADT] : [];
  const asked = job.fields
    .map(({ name }) => name)
    .filter((name) => !trafficNames.includes(name) && (name in job.example || !NOT_ASKED.test(name)));
  const own = new Set(["surface", "age_years", ...(hasIri(card) ? ["iri_m_km"] : []), ...asked]);
  const more = (name) => ({
    wide: name === "surface",
    ...(name === "iri_m_km" && { title: "Measured IRI" }),
  });
  const section = group(
    "Section",
    [...own].map((name) => add(name, more(name))),
  );
  if (!forms.length) return section;

  const fieldsOf = (name) => [
    add(name, { wide: true, required: true }),
    ...(name === "aadt" ? WITH_AADT.map((each) => add(each, { required: !PLACEHOLDERS.has(each) })) : []),
  ];
  const cases = [...forms.map((name) => [name, label(name), fieldsOf(name)]), ["none", "Not known", []]];
  const given = caseChooser(
    form.scope,
    "Given as",
    cases,
    forms.find((name) => name in job.example),
  );
  return [
    section,
    group(
      "Traffic",
      given,
      cases.map(([, , fields]) => fields),
    ),
  ];
}

/** With no measurement, the curve is that of a typical section, which only its age and traffic can place. */
function problemsOf(card, section) {
  if (!card.jobs.iri || "iri_m_km" in section) return [];
  const lacksTraffic = card.jobs.iri.one_of.some((names) => !names.some((name) => name in section));
  if ("age_years" in section && !lacksTraffic) return [];
  return [{ field: "iri_m_km", message: "is needed, unless both the age and the traffic are given" }];
}

export function forecastSection(card) {
  const form = new Form("section", (section) => problemsOf(card, section));
  const planned = forecastForm(card, { network: false });
  const results = new Outlet("div.results", (error) => {
    const refusal = blamed(error, form, planned.form);
    return refusal && failure(refusal);
  });

  async function answer(signal) {
    const [section, values] = readForms(form, planned.form);
    const plan = planned.request(values);
    const untreated = withoutTreatment(plan);
    const plans = Object.keys(untreated).length < Object.keys(plan).length ? [untreated, plan] : [plan];
    const forecast = async (options) =>
      (await post(card, "forecast", { sections: [section], ...options }, signal)).predictions[0];
    const [predictions, rules] = await Promise.all([
      Promise.all(plans.map(forecast)),
      hasIri(card) && explained(card, section, signal),
    ]);
    return [forecastPanels(card, plan, predictions), rules];
  }

  const update = (waitMs) => results.show(answer, waitMs);
  const inputs = liveForm(update, sectionFields(card, form), planned.nodes);
  update(0);
  return html("div.workspace", inputs, results.node);
}

async function explained(card, section, signal) {
  try {
    const { explanations } = await post(card, "rules?job=forecast", { sections: [section] }, signal);
    return rulesPanel(explanations[0]);
  } catch (error) {
    return panel("Which rules fire", null, failure(error));
  }
}
