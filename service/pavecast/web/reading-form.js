// What a user can say about a file, and the answers to the service's questions about it.

import { button, folded, html } from "./dom.js";
import { chooser, Form } from "./form.js";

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

export function readingForm() {
  const form = new Form();
  const node = folded(
    "How to read the file",
    html(
      "div.fields",
      FIELDS.map((field) => form.add({ ...field, wide: true })),
    ),
  );

  function apply({ option, values }) {
    const input = form.input(option);
    const kept = input.matches("textarea") ? [input.value] : [];
    input.value = [...kept, ...values].join("\n").trim();
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function answersTo({ text, answers }) {
    if (answers.length <= MOST_BUTTONS) return answers.map((one) => button(one.label, () => apply(one)));
    const [field, select] = chooser(text, [["", "Choose an answer"], ...answers.map(({ label }, at) => [at, label])]);
    return [field, button("Use it", () => select.value && apply(answers[select.value]))];
  }

  /** The answers to a reading's open questions. */
  function offers(reading) {
    if (!reading?.questions.length) return null;
    function open() {
      node.open = true;
      form.input(reading.questions[0].answers[0]?.option ?? "column").focus();
    }
    return [
      reading.questions.map((question) => html("div.row", answersTo(question))),
      html("div.row", button("Set how to read the file", open, "link")),
    ];
  }

  function clear() {
    for (const { name } of FIELDS) form.input(name).value = "";
  }
  return { form, node, offers, clear };
}
