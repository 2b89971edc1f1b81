// Forms made from field descriptions, such as those on a model's card.

import { Refusal } from "./api.js";
import { html } from "./dom.js";
import { label, sentence } from "./words.js";

const TYPING_PAUSE_MS = 300;
const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const DECIMAL_COMMA = /^(-?\d+),(\d{1,2})$/;
let lastId = 0;

export const fieldNamed = (job, name) => job.fields.find((field) => field.name === name);

export const group = (title, ...parts) => html("fieldset", html("legend", title), html("div.fields", parts));

const options = (choices) => choices.map(([value, text]) => html("option", { value }, text));

/** A select that stands alone, outside any request. `choices` are `[value, text]`. */
export function chooser(title, choices, onchange = null) {
  const select = html("select", { id: `control-${++lastId}`, onchange }, options(choices));
  return [html("div.field", html("label", { for: select.id }, title), select), select];
}

/** A select that hides all but the fields of the chosen case. `cases` are `[value, text, fields]`. */
export function caseChooser(title, cases, chosen = cases[0][0]) {
  const [node, select] = chooser(title, cases);
  const showChosen = () => {
    const shown = cases[select.selectedIndex][2];
    for (const field of cases.flatMap(([, , fields]) => fields)) field.hidden = !shown.includes(field);
  };
  select.value = chosen;
  select.addEventListener("input", showChosen);
  showChosen();
  node.classList.add("wide");
  return node;
}

function control({ kind, choices, low }) {
  if (choices?.length) {
    return html(
      "select",
      options(choices.map((choice) => (Array.isArray(choice) ? choice : [choice, label(choice)]))),
    );
  }
  if (kind === "lines") return html("textarea", { rows: 3, spellcheck: "false" });
  // A browser's own number input drops a comma unasked, and so reads 2,7 as 27.
  const type = kind === "date" ? "date" : "text";
  return html("input", { type, autocomplete: "off", inputmode: kind !== "text" && low >= 0 && "decimal" });
}

export class Form {
  #entries = new Map();

  /** `field` is as on a card; it may also have a `title`, a `placeholder`, and `wide`. */
  add(field, value) {
    const id = `control-${++lastId}`;
    const input = Object.assign(control(field), { id, name: field.name, title: field.description ?? "" });
    if (field.placeholder) input.placeholder = field.placeholder;
    if (value !== undefined && value !== null) input.defaultValue = input.value = value;
    const fault = html("p.fault", { id: `${id}-fault` });
    input.setAttribute("aria-describedby", fault.id);
    const title = field.title ?? label(field.name);
    const caption = html(
      "label",
      { for: id },
      title,
      field.unit ? html("span.unit", ` ${field.unit}`) : null,
    );
    const node = html(field.wide ? "div.field.wide" : "div.field", caption, input, fault);
    this.#entries.set(field.name, { field, title, input, fault, node });
    return node;
  }

  input(name) {
    return this.#entries.get(name).input;
  }

  /** The fields that are shown and filled in. Bounds are left to the service. */
  values() {
    const values = [];
    for (const [name, { field, input, fault, node }] of this.#entries) {
      fault.textContent = "";
      input.removeAttribute("aria-invalid");
      const text = input.value.trim();
      if (text && !node.hidden) values.push([name, parsed(field, text)]);
    }
    return Object.fromEntries(values);
  }

  /** Marks the fields that a refusal names, and gives its problems in the form's own words. */
  blame({ problems = [] }) {
    const own = problems.filter(({ field }) => this.#entries.has(field));
    return own.map(({ field, message }) => {
      const { title, input, fault, node } = this.#entries.get(field);
      fault.textContent = sentence(message);
      input.setAttribute("aria-invalid", "true");
      node.closest("details")?.setAttribute("open", "");
      return `${title}: ${message}`;
    });
  }
}

function parsed({ name, kind }, text) {
  if (kind === "lines") return text.split(/\s*\n\s*/);
  if (kind !== "number" && kind !== "integer") return text;
  const plain = text.replace(DECIMAL_COMMA, "$1.$2");
  if (NUMBER.test(plain) && Number.isFinite(Number(plain))) return Number(plain);
  throw refusalOf(name, "write a plain number, such as 2.5 or 250000");
}

export const refusalOf = (field, message) => new Refusal(`${field}: ${message}`, [{ field, message }]);

/** The refusal in the words of the forms that it concerns, or null if it concerns none. */
export function blamed(error, ...forms) {
  const messages = forms.flatMap((form) => form.blame(error));
  return messages.length ? new Refusal(messages.join("; ")) : null;
}

/** Holds the fields, and calls `update(waitMs)` as they change. */
export function liveForm(update, ...parts) {
  const onsubmit = (event) => {
    event.preventDefault();
    update(0);
  };
  const oninput = () => update(TYPING_PAUSE_MS);
  return html("form.inputs", { oninput, onsubmit }, parts, html("button", { hidden: true }));
}
