// The options of a works programme: its budgets, and the treatments to choose among.

import { filesFor } from "./chosen-files.js";
import { csvFile } from "./csv.js";
import { folded, html } from "./dom.js";
import { usualThreshold } from "./forecast-form.js";
import { fieldNamed, Form, group, optionField } from "./form.js";
import { positions } from "./table.js";
import { label } from "./words.js";

const TYPED_TREATMENTS = 4;
const EXAMPLE = { treatment: "Overlay", cost_per_km: 150_000 };

export function programmeForm(card) {
  const job = card.jobs.forecast;
  const iri = { ...optionField(job, "threshold"), description: "", unit: "m/km" };
  const surfaces = fieldNamed(job, "surface").choices.map((surface) => [surface, label(surface)]);
  // What works usually leave is learned with growth, from repeat surveys. Format 1 does not hold it.
  const knowsWorks = card.format_version > 1 && Object.keys(card.parts.forecast?.growth ?? {}).length > 0;
  const example = knowsWorks ? EXAMPLE : { ...EXAMPLE, treated_iri_m_km: 2 };
  const columns = [
    { name: "treatment", title: "Name", kind: "text" },
    { name: "cost_per_km", title: "Cost", kind: "number", unit: "a km", low: 0.01, high: 1e12 },
    { ...iri, name: "min_iri_m_km", title: "From IRI", placeholder: "Any" },
    { ...iri, name: "max_iri_m_km", title: "Up to IRI", placeholder: "Any" },
    { ...iri, name: "treated_iri_m_km", title: "IRI after", placeholder: knowsWorks && "The usual" },
    { name: "surface", title: "Suits", choices: [["", "Any surface"], ...surfaces] },
    { name: "treated_surface", title: "New surface", choices: [["", "Unchanged"], ...surfaces], wide: true },
  ];
  const typedIn = (values) =>
    positions(TYPED_TREATMENTS, (at) => columns.some(({ name }) => `${name}_${at}` in values));

  function missing(values) {
    if (filesFor(card).sides.treatments) return [];
    const typed = typedIn(values);
    const needed = (typed.length ? typed : [0]).flatMap((at) =>
      Object.keys(example).map((name) => `${name}_${at}`),
    );
    return needed.filter((field) => !(field in values)).map((field) => ({ field, message: "is needed" }));
  }
  const form = new Form("programme", missing);

  function treatment(at) {
    const fields = columns.map((column) =>
      form.add({ ...column, name: `${column.name}_${at}` }, at ? null : example[column.name]),
    );
    const node = folded(`Treatment ${at + 1}`, html("div.fields", fields));
    node.open = form.input(`treatment_${at}`).value !== "";
    node.classList.add("wide");
    return node;
  }
  const years = {
    name: "years",
    title: "Horizon",
    unit: "years",
    kind: "integer",
    low: 1,
    high: 30,
    required: true,
  };
  const nodes = [
    group(
      "Budget",
      form.add({ name: "budget", title: "Budget a year", kind: "text", required: true, wide: true }, "2M"),
      form.add(
        { name: "compare", title: "Other budgets, one on a line", kind: "lines", wide: true },
        "1M\n4M",
      ),
      html(
        "p.hint.wide",
        "Write 2M or 2,000,000, in the money of the costs. “hold” finds what keeps today's mean IRI.",
      ),
      form.add(years, 10),
      form.add({ ...optionField(job, "start_year"), placeholder: "At survey" }),
      form.add({ ...iri, title: "Backlog from" }, usualThreshold(card)),
      form.add(
        { name: "discount_percent", title: "Discount", unit: "%/yr", kind: "number", low: 0, high: 30 },
        4,
      ),
    ),
    group(
      "Treatments",
      html("p.hint.wide", "The first cost is a made-up example. Enter your own."),
      positions(TYPED_TREATMENTS).map(treatment),
    ),
  ];

  const request = (values) =>
    Object.fromEntries(Object.entries(values).filter(([name]) => !/_\d$/.test(name)));
  function tables(values) {
    const rows = typedIn(values).map((at) => columns.map(({ name }) => values[`${name}_${at}`]));
    // In exponent form, no number can be read two ways.
    const written = rows.map((row) =>
      row.map((cell) => (typeof cell === "number" ? cell.toExponential() : cell)),
    );
    return { treatments: csvFile("treatments.csv", [columns.map(({ name }) => name), ...written]) };
  }
  return { form, nodes, request, tables };
}
