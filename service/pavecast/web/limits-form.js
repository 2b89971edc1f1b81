// The limits that lanes are judged against.

import { html } from "./dom.js";
import { fieldNamed, Form, group } from "./form.js";
import { label } from "./words.js";

// About 170 in/mi, above which US federal reporting calls a road poor.
const STARTING_LIMITS = { iri_m_km: 2.7 };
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
  const form = new Form();
  const fields = indexFields(card).map((field) => {
    const name = `limit_${field.name}`;
    const { description } = card.jobs.lanes.options[name];
    const title = `${label(field.name)} limit`;
    return form.add({ ...field, name, title, description, placeholder: "None" }, STARTING_LIMITS[field.name]);
  });
  const hint = html("p.hint.wide", "A lane needs a survey where its 90% interval straddles a limit.");
  const rule = ([name, title]) => {
    const { description, default: usual } = card.jobs.lanes.options[name];
    const placeholder = String(usual);
    return form.add({ name, title, description, placeholder, kind: "number", low: 0, unit: "km" });
  };
  const rules = plan && group("Survey plan", Object.entries(RUN_RULES).map(rule));
  const nodes = [group("Limits", fields, hint), rules];
  return { form, nodes, values: () => form.values() };
}
