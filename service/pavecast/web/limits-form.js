// The limits that lanes are judged against.

import { html } from "./dom.js";
import { fieldNamed, Form, group } from "./form.js";
import { label } from "./words.js";

// About 170 in/mi, above which US federal reporting calls a road poor.
const STARTING_LIMITS = { iri_m_km: 2.7 };

/** Each verdict's `[tone, words]`. */
export const VERDICTS = {
  pass: ["pass", "Within the limits"],
  needs_survey: ["survey", "Needs a survey"],
  fail: ["fail", "Past a limit"],
};

export const indexFields = (card) =>
  card.parts.lanes.indices.map((index) => fieldNamed(card.jobs.lanes, index));

export function limitsForm(card) {
  const form = new Form();
  const fields = indexFields(card).map((field) => {
    const name = `limit_${field.name}`;
    const { description } = card.jobs.lanes.options[name];
    const title = `${label(field.name)} limit`;
    return form.add({ ...field, name, title, description, placeholder: "None" }, STARTING_LIMITS[field.name]);
  });
  const hint = html("p.hint.wide", "A lane needs a survey where its 90% interval straddles a limit.");
  return { form, nodes: group("Limits", fields, hint), values: () => form.values() };
}
