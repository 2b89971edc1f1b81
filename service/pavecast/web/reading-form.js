// What a user can say about a file, and buttons for what the service's messages suggest.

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
// The messages are shared with the command line, so they name flags, quoted as for a shell.
const COLUMN_FLAG = /--column ((?:'[^']*'|"'")+|[\w@%+=:./-]*\w)(?: \(or (=[^)]+)\))?/g;
const VALUE_FLAG = /--(decimal|date-order|encoding) (point|comma|dmy|mdy|cp\d+|utf-16)/g;
const MISSING_COLUMN =
  /no column for (.*?)(?:, nor for .*)?\. If it has .* (?:Headers not understood|The headers): (.*)/;
const QUOTED = /'([^']*)'|"([^"]*)"/g;
const PLACEHOLDER_HEADERS = ["Its header", "HEADER"];

function suggestions(message) {
  const found = [...message.matchAll(VALUE_FLAG)].map(([, flag, value]) => ({
    name: flag.replace("-", "_"),
    value,
    text: `Use ${flag.replace("-", " ")} ${value}`,
  }));
  for (const [, quoted, others] of message.matchAll(COLUMN_FLAG)) {
    const mapping = quoted.replace(/'([^']*)'|"(')"/g, "$1$2");
    const header = mapping.slice(0, mapping.lastIndexOf("="));
    if (PLACEHOLDER_HEADERS.includes(header)) continue;
    for (const ending of [mapping.slice(header.length), ...(others?.split(", ") ?? [])]) {
      const text = ending === "=" ? `Leave “${header}” unread` : `Read “${header}” as ${ending.slice(1)}`;
      found.push({ name: "column", value: header + ending, text });
    }
  }
  return found;
}

export function readingForm() {
  const form = new Form();
  const node = folded(
    "How to read the file",
    html(
      "div.fields",
      FIELDS.map((field) => form.add({ ...field, wide: true })),
    ),
  );

  function apply({ name, value }) {
    const input = form.input(name);
    input.value = name === "column" ? `${input.value}\n${value}`.trim() : value;
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }

  /** Asks which of the file's headers holds a column that was not found. */
  function headerQuestion(message) {
    const [, wanted, list = ""] = message.match(MISSING_COLUMN) ?? [];
    // A header that the message cut short cannot be sent back.
    const headers = [...list.matchAll(QUOTED)]
      .map(([, one, other]) => one ?? other)
      .filter((header) => !header.endsWith("..."));
    if (!headers.length) return null;
    const choices = [["", "Choose a header"], ...headers.map((header) => [header, header])];
    return wanted.split(" or ").map((name) => {
      const [field, select] = chooser(`Which column is ${name}?`, choices);
      const use = () => select.value && apply({ name: "column", value: `${select.value}=${name}` });
      return html("div.row", field, button("Use it", use));
    });
  }

  /** What to show under a message that names an option. */
  function offers(message) {
    if (!/--[a-z]/.test(message)) return null;
    function open() {
      node.open = true;
      const named = FIELDS.find(({ name }) => message.includes(`--${name.replace("_", "-")}`)) ?? FIELDS[0];
      form.input(named.name).focus();
    }
    const choices = suggestions(message).map((choice) => button(choice.text, () => apply(choice)));
    return [
      headerQuestion(message),
      html("div.row", choices, button("Set how to read the file", open, "link")),
    ];
  }

  function clear() {
    for (const { name } of FIELDS) form.input(name).value = "";
  }
  return { form, node, offers, clear };
}
