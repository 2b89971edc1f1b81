// The limits that lanes are judged against.

import { html } from "./dom.js";
import { fieldNamed, Form, group, optionField } from "./form.js";
import { chosenSystem, measure } from "./units.js";
import { label } from "./words.js";

// US federal reporting calls a road poor above 170 in/mi.
const STARTING_LIMITS = { metric: { iri_m_km: 2.7 }, us: { iri_m_km: 170 / measure("m/km", "us").per } };
const RUN_RULES = { least_run_km: "Least run", least_gap_km: "Least gap" };

/** Each verdict's `[tone, words]`. */
export const VERDICTS = {
  pass: ["pass", "Within the limits"],
  needs_survey: ["survey", "Needs a survey"],
  fail: ["fail", "Past a limit"],
};

export const indexFields = (card) =>
  card.parts.lanes.indices.map((index) => fieldNamed(card.jobs.lanes, index));

export const hasLimit = (options) => Object.keys(options).some((name) => name.startsWith("limit_"));

/** With `plan`, it also asks how the sections that need a survey are merged into runs. */
export function limitsForm(card, { plan = false } = {}) {
  const form = new Form("limits");
  const fields = indexFields(card).map((field) => {
    const name = `limit_${field.name}`;
    const { description } = card.jobs.lanes.options[name];
    const title = `${label(field.name)} limit`;
    return form.add(
      { ...field, required: false, name, title, description, placeholder: "None" },
      STARTING_LIMITS[chosenSystem()][field.name],
    );
  });
  const hint = html("p.hint.wide", "A lane needs a survey where its 90% interval straddles a limit.");
  const rule = ([name, title]) => {
    const job = card.jobs.lanes;
    return form.add({ ...optionField(job, name), title, unit: "km" }, job.options[name].default);
  };
  const rules = plan && group("Survey plan", Object.entries(RUN_RULES).map(rule));
  const nodes = [group("Limits", fields, hint), rules];
  return { form, nodes, request: (values) => values };
}
