// What a user can say about a file: what each column holds, and the answers to the service's questions.

import { button, folded, html } from "./dom.js";
import { chooser, Form, options } from "./form.js";
import { stackingTable, textColumn } from "./table.js";
import { label } from "./words.js";

const FROM_THE_FILE = ["", "As the file shows"];
const FIELDS = [
  {
    name: "column",
    kind: "lines",
    title: "Columns, one on a line",
    placeholder: "Start Chainage=chainage_m",
  },
  { name: "value", kind: "lines", title: "Codes, one on a line", placeholder: "surface:65=ac" },
  { name: "constant", kind: "lines", title: "Missing columns, one on a line", placeholder: "surface=ac" },
  { name: "only", kind: "lines", title: "Rows to read, if not all", placeholder: "Data_Item=IRI" },
  { name: "sheet", kind: "text", placeholder: "The one with a table" },
  {
    name: "decimal",
    title: "Decimal mark",
    choices: [FROM_THE_FILE, ["point", "Point: 2.5"], ["comma", "Comma: 2,5"]],
  },
  { name: "date_order", choices: [FROM_THE_FILE, ["dmy", "Day first"], ["mdy", "Month first"]] },
  { name: "survey_date", kind: "date", title: "Survey date, if it has none" },
  {
    name: "with_chainage",
    title: "Side that runs with the chainage",
    choices: [
      ["", "Left"],
      ["right", "Right"],
    ],
  },
  { name: "encoding", kind: "text", placeholder: "utf-8" },
];
const MOST_BUTTONS = 7;
const WHY = { named: "Its header", mapped: "Your answer", assumed: "Unit assumed", unread: "" };

const onOneLine = (text) => text.trim().replace(/\s+/g, " ");
const headerIn = (mapping) => mapping.slice(0, mapping.lastIndexOf("=")).trim();
const nameIn = (mapping) => mapping.slice(mapping.lastIndexOf("=") + 1).trim();
const inWords = ({ field, unit }) => (unit ? `${label(field)} (${unit})` : label(field));

/** What is said is remembered under `scope`. `readings` are the names that the job lets a column have. */
export function readingForm(scope, readings) {
  const form = new Form(scope);
  const node = folded(
    "How to read the file",
    html(
      "div.fields",
      FIELDS.map((field) => form.add({ ...field, wide: true })),
    ),
  );

  function apply({ option, values }) {
    const input = form.input(option);
    // One header can have a reading among the sections, and another in a side table.
    const isSides = (mapping) =>
      Boolean(nameIn(mapping)) && !readings.some(({ name }) => name === nameIn(mapping));
    const replaces = (value, line) =>
      headerIn(value) === headerIn(line) && (!isSides(value) || isSides(line));
    const isReplaced = (line) => option === "column" && values.some((value) => replaces(value, line));
    const kept = input.matches("textarea") ? input.value.split("\n").filter((line) => !isReplaced(line)) : [];
    input.value = [...kept, ...values].join("\n").trim();
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function question({ text, header, answers: all }, ofASideTable) {
    // Which of the sections' columns holds a missing field is said in the table of columns.
    const answers = all.filter(({ option }) => ofASideTable || header || option !== "column");
    const buttons = answers.map((one) => button(one.label, () => apply(one)));
    if (answers.length <= MOST_BUTTONS)
      return html("div.question", html("p", text), html("div.row", buttons));
    const [field, select] = chooser(text, [
      ["", "Choose an answer"],
      ...answers.map((one, at) => [at, one.label]),
    ]);
    return html(
      "div.question.row",
      field,
      button("Use it", () => select.value && apply(answers[select.value])),
    );
  }

  /** A reading's open questions, with their answers. */
  function questions(reading) {
    if (!reading?.questions.length) return null;
    function open() {
      node.open = true;
      form.input(reading.questions[0].answers[0]?.option ?? "column").focus();
    }
    return [
      reading.questions.map((each) => question(each, Boolean(reading.table))),
      html("div.row", button("Set how to read the file", open, "link")),
    ];
  }

  function readAs(column) {
    const own = readings.find(({ field, unit }) => field === column.field && unit === column.unit);
    const choices = [
      ["", "Not read"],
      ...(column.field && !own ? [[column.field, inWords(column)]] : []),
      ...readings.map((reading) => [reading.name, inWords(reading)]),
    ];
    const onchange = ({ target }) =>
      apply({ option: "column", values: [`${onOneLine(column.header)}=${target.value}`] });
    const select = html("select", { "aria-label": `Read ${column.header} as`, onchange }, options(choices));
    select.value = own?.name ?? column.field ?? "";
    return select;
  }

  /** Every column of the file, with how it was read and its first values. */
  function columns(reading) {
    if (!reading?.columns.length) return null;
    const saved = [textColumn("Read as", (column) => column.field && inWords(column))];
    return stackingTable(
      "The file's columns",
      [
        textColumn("Column", ({ header }) => html("span.header", header)),
        { ...textColumn("Read as", readAs), saved },
        textColumn("From", ({ why }) => WHY[why]),
        textColumn("First values", ({ samples }) => samples.join(" · ")),
      ],
      reading.columns,
    );
  }
  return { form, node, questions, columns };
}
