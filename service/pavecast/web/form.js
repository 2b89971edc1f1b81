// Forms made from field descriptions, such as those on a model's card.

import { Refusal } from "./api.js";
import { html, replace } from "./dom.js";
import { recall, remember } from "./memory.js";
import { readNumber } from "./typed-numbers.js";
import { measure } from "./units.js";
import { label, sentence } from "./words.js";

const TYPING_PAUSE_MS = 300;
// Anything longer comes of a change of units.
const LONGEST_NUMBER_SHOWN = 13;
let lastId = 0;

export const fieldNamed = (job, name) => job.fields.find((field) => field.name === name);

/** One of a job's numeric options, described as a field is. */
export function optionField(job, name) {
  const { description, anyOf: [schema] = [job.options[name]] } = job.options[name];
  return { name, description, kind: schema.type, low: schema.minimum, high: schema.maximum };
}

export const group = (title, ...parts) => html("fieldset", html("legend", title), html("div.fields", parts));

export const options = (choices) => choices.map(([value, text]) => html("option", { value }, text));

/** A select that stands alone, outside any request. `choices` are `[value, text]`. */
export function chooser(title, choices, onchange = null) {
  const select = html("select", { id: `control-${++lastId}`, onchange }, options(choices));
  return [html("div.field", html("label", { for: select.id }, title), select), select];
}

/** A chooser that starts at what was last chosen in this scope, or else at `usual`. */
export function rememberedChooser(scope, title, choices, usual = choices[0][0]) {
  const [node, select] = chooser(title, choices);
  const chosen = recall(scope, title);
  select.value = choices.some(([value]) => value === chosen) ? chosen : usual;
  select.addEventListener("input", () => remember(scope, title, select.value));
  return [node, select];
}

/** A select that hides all but the fields of the chosen case. `cases` are `[value, text, fields]`. */
export function caseChooser(scope, title, cases, usual) {
  const [node, select] = rememberedChooser(scope, title, cases, usual);
  const showChosen = () => {
    const shown = cases[select.selectedIndex][2];
    for (const field of cases.flatMap(([, , fields]) => fields)) field.hidden = !shown.includes(field);
  };
  select.addEventListener("input", showChosen);
  showChosen();
  node.classList.add("wide");
  return node;
}

function control({ kind, choices, low, name }) {
  if (choices?.length) {
    return html(
      "select",
      options(choices.map((choice) => (Array.isArray(choice) ? choice : [choice, label(choice)]))),
    );
  }
  if (kind === "lines") return html("textarea", { rows: 3, spellcheck: "false" });
  // A browser's own number input drops a comma unasked, and so reads 2,7 as 27.
  const type = kind === "date" ? "date" : "text";
  // A phone's decimal keypad has no minus sign, and no plus for a chainage.
  const isDecimal = kind !== "text" && low >= 0 && name !== "chainage_km";
  return html("input", { type, autocomplete: "off", inputmode: isDecimal && "decimal" });
}

export class Form {
  #entries = new Map();

  /**
   * What is typed is remembered under `scope`, if there is one. `check(values)` gives the problems between
   * fields, each as `{ field, message }`.
   */
  constructor(scope = null, check = () => []) {
    this.scope = scope;
    this.check = check;
  }

  /** `field` is as on a card, perhaps with a `title`, a `placeholder`, and `wide`. `usual` is metric. */
  add(field, usual = null) {
    const id = `control-${++lastId}`;
    const input = Object.assign(control(field), { id, name: field.name, title: field.description ?? "" });
    if (field.placeholder) input.placeholder = field.placeholder;
    const fault = html("p.fault", { id: `${id}-fault` });
    input.setAttribute("aria-describedby", fault.id);
    const [title, { unit }] = [field.title ?? label(field.name), measure(field.unit)];
    const caption = html("label", { for: id }, title, unit ? html("span.unit", ` ${unit}`) : null);
    const node = html(field.wide ? "div.field.wide" : "div.field", caption, input, fault);
    const entry = { field, title, input, fault, node, start: this.#start(field, usual) };
    if (
      entry.start &&
      (!input.options || [...input.options].some(({ value }) => value === entry.start.text))
    ) {
      input.value = entry.start.text;
    }
    input.addEventListener("input", () => {
      if (this.scope)
        remember(this.scope, field.name, { text: input.value, unit, value: parsed(entry).value });
    });
    this.#entries.set(field.name, entry);
    return node;
  }

  /** The first text, with the exact value that it stands for, so that a change of units changes no result. */
  #start(field, usual) {
    const { unit, plain } = measure(field.unit);
    const typed = this.scope && recall(this.scope, field.name);
    if (typed && (typed.unit === unit || !Number.isFinite(typed.value))) return { text: typed.text };
    const value = typed ? typed.value : usual;
    if (value === null) return null;
    if (typeof value !== "number") return { text: value };
    const text = String(plain(value));
    return {
      text: text.length > LONGEST_NUMBER_SHOWN ? String(Number(plain(value).toFixed(3))) : text,
      value,
    };
  }

  input(name) {
    return this.#entries.get(name).input;
  }

  /** Gives a select other choices, and keeps the chosen one. */
  offer(name, choices) {
    const { value } = this.input(name);
    const isAmong = choices.some(([choice]) => choice === value);
    replace(this.input(name), options(isAmong ? choices : [...choices, [value, value]])).value = value;
  }

  /** The values of the fields that are shown and filled in, and every problem with them. */
  read() {
    const [values, problems] = [{}, []];
    for (const [name, entry] of this.#entries) {
      entry.fault.textContent = "";
      entry.input.removeAttribute("aria-invalid");
      const { value, message } = entry.node.hidden ? {} : parsed(entry);
      if (message) problems.push({ field: name, message });
      else if (value !== undefined) values[name] = value;
    }
    const isNew = ({ field }) => !problems.some((problem) => problem.field === field);
    return { values, problems: [...problems, ...this.check(values).filter(isNew)] };
  }

  /** Marks the shown fields that a refusal names, and gives its problems in the form's own words. */
  blame({ problems = [] }) {
    const own = problems.filter(({ field }) => this.#entries.get(field)?.node.hidden === false);
    return own.map(({ field, message }) => {
      const { title, input, fault, node } = this.#entries.get(field);
      fault.textContent = sentence(message);
      input.setAttribute("aria-invalid", "true");
      node.closest("details")?.setAttribute("open", "");
      return `${title}: ${message}`;
    });
  }
}

function parsed({ field, input, start }) {
  const text = input.value.trim();
  if (!text) return field.required ? { message: "is needed" } : {};
  if (field.kind === "lines") return { value: text.split(/\s*\n\s*/) };
  if (field.kind !== "number" && field.kind !== "integer") return { value: text };
  return text === start?.text && "value" in start ? start : readNumber(text, field);
}

/** The values of each form. If any has a problem, those of all are refused together. */
export function readForms(...forms) {
  const read = forms.map((form) => form.read());
  const problems = read.flatMap((each) => each.problems);
  if (problems.length) throw new Refusal("Some fields need mending.", problems);
  return read.map(({ values }) => values);
}

/** The refusal in the words of the forms that it concerns, or null if it concerns none. */
export function blamed(error, ...forms) {
  const messages = forms.flatMap((form) => form.blame(error));
  return messages.length ? new Refusal(messages.join(". ")) : null;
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
