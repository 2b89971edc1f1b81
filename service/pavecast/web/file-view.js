// A view of a whole table: takes a file or the example, and shows what one job of the service makes of it.

import { postFiles, Refusal } from "./api.js";
import { filePicker, filesFor, held, sideFile } from "./chosen-files.js";
import { button, folded, html, notice, panel, replace, save } from "./dom.js";
import { exampleFile } from "./example.js";
import { downloadBar } from "./file-panels.js";
import { blamed, Form, group, liveForm, readForms } from "./form.js";
import { recall } from "./memory.js";
import { failure, Outlet } from "./outlet.js";
import { readingForm } from "./reading-form.js";
import { stackingTable, textColumn } from "./table.js";
import { listed } from "./words.js";

const EXAMPLE = { name: "synthetic-example.csv", synthetic: true, load: exampleFile };
const COLUMNS = "The file's columns";
const UNGROUPED = ["", "The whole network only"];

// A file that misses its target would otherwise replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());

/** `job` is one of those in `file-jobs.js`. */
export function fileView(card, job) {
  const [files, described, settings] = [filesFor(card), card.jobs[job.described], job.form(card)];
  const [chosenName, ofTheFile] = [html("p.file-name"), html("div.of-the-file")];
  let [reading, grouping, loaded, changesSeen] = [null, null, null, files.changes];

  const results = new Outlet("div.results", (error) => {
    const refusal = blamed(error, settings.form, grouping, reading.form);
    const questions = reading.questions(error.reading);
    if (!questions) return refusal && failure(refusal);
    const { table, columns } = error.reading;
    const asked = new Refusal(`${table ?? "The file"} leaves something open`);
    return [
      failure(asked, questions),
      !table && columns.length > 0 && panel(COLUMNS, null, reading.columns(error.reading)),
    ];
  });

  async function answer(signal) {
    const source = files.sections;
    if (!source) return invitation(described, job.promise, () => use(EXAMPLE));
    const [values, grouped, howToRead] = readForms(settings.form, grouping, reading.form);
    const options = { ...settings.request(values), ...grouped };
    const tables = { ...settings.tables?.(values), sections: await (loaded ??= source.load(card)) };
    for (const { name } of job.sides) if (files.sides[name]) tables[name] = await files.sides[name].load();
    const send = (more, how) =>
      postFiles(card, job.name, tables, { ...options, ...howToRead, on_error: "row", ...more }, how);

    const answered = await (await send(job.delivery(options), { signal })).json().catch(() => {
      throw new Refusal(
        "The answer was cut off, or is too large for a browser. Try again, or split the file.",
      );
    });
    signal.throwIfAborted();
    if (job.groups)
      grouping.offer("by", [UNGROUPED, ...answered.reading.columns.map(({ header }) => [header, header])]);
    const { count, downloads, panels } = job.present(card, options, answered);
    const download = async (more, accept) => (await send(more, { accept })).blob();
    const columns = folded(COLUMNS, reading.columns(answered.reading));
    // Someone who is giving readings one by one must not lose the table between them.
    const wasShown = results.node.querySelector(`.columns[open], section[aria-label="${COLUMNS}"]`) !== null;
    columns.open = answered.reading.questions.length > 0 || wasShown;
    columns.classList.add("columns");
    return [
      source.synthetic &&
        notice(
          "synthetic",
          "Synthetic example.",
          "These rows were generated inside the model's ranges. They describe no real road. ",
          button("Save them as a template", () => save(tables.sections, source.name), "link"),
        ),
      html(
        "section.panel.file-summary",
        { "aria-label": "The file" },
        html("div", html("p.file-name", html("b", source.name)), count),
        downloads.length > 0 && downloadBar(source.name, card.name, downloads, download),
        answered.notes.length > 0 &&
          html(
            "ul.notes",
            answered.notes.map((note) => html("li", note)),
          ),
        reading.questions(answered.reading),
        columns,
      ),
      panels,
    ];
  }

  const update = (waitMs) => results.show(answer, waitMs);

  /** What is said of a file is kept under its name, so that it is never applied to another. */
  function start() {
    const scope = `${card.kind} file ${files.sections?.name}`;
    [reading, grouping, loaded] = [readingForm(scope, described.readings), new Form(scope), null];
    const by = recall(scope, "by")?.text;
    const choices = by ? [UNGROUPED, [by, by]] : [UNGROUPED];
    replace(
      ofTheFile,
      job.groups && group("Totals", grouping.add({ name: "by", title: "Totals by", choices, wide: true })),
      reading.node,
    );
    chosenName.textContent = files.sections?.name ?? "";
    return update(0);
  }
  const noteChange = () => (changesSeen = ++files.changes);

  function use(source) {
    files.sections = source;
    noteChange();
    // On a phone the answer lies below the form, out of sight.
    start().then(
      () => results.node.offsetTop > target.offsetTop + innerHeight / 2 && results.node.scrollIntoView(),
    );
  }
  const picker = filePicker("sections", (file) => use(held(file)));
  const target = html(
    "div.drop",
    html("b", "Drop a spreadsheet here"),
    html(
      "div.row",
      button("Choose a file", () => picker.click(), "primary"),
      button("Load an example", () => use(EXAMPLE)),
    ),
    chosenName,
    picker,
  );
  const highlight = (on) => () => target.classList.toggle("over", on);
  function ondrop({ dataTransfer: { files: dropped } }) {
    highlight(false)();
    if (dropped.length > 1) results.show(() => failure(new Refusal("Drop one file at a time.")));
    else if (dropped.length) use(held(dropped[0]));
  }
  const sideChanged = () => noteChange() && update(0);
  const sides = group(
    "Other tables",
    job.sides.map((side) => sideFile(files, side, sideChanged)),
  );
  // Another view may have been given other files meanwhile.
  const onshown = () => changesSeen !== files.changes && view.replaceWith(fileView(card, job));
  const view = html(
    "div.workspace",
    { ondrop, ondragover: highlight(true), ondragleave: highlight(false), onshown },
    liveForm(update, target, settings.nodes, sides, ofTheFile),
    results.node,
  );
  start();
  return view;
}

function invitation({ fields, one_of: alternatives }, promise, useExample) {
  const required = fields.filter((field) => field.required).map(({ name }) => name);
  const needed = [...required, ...alternatives.map((names) => `one of ${names.join(", ")}`)];
  const columns = [
    textColumn("Column", ({ name }) => html("code", name)),
    textColumn("Meaning", ({ description }) => description.replaceAll("`", "")),
    textColumn("Unit", ({ unit, choices }) => unit || choices.join(", ")),
  ];
  return panel(
    "Start with a table",
    promise,
    html(
      "p.support",
      `Drop an Excel workbook, or a CSV, Parquet or GeoJSON file, with a row for each section or survey. It needs ${listed(needed)}. `,
      "Common spellings are understood, and so are other units if the header names them, as in iri_in_mi or Length (mi). ",
      button("Try it with synthetic data", useExample, "link"),
    ),
    stackingTable("Columns", columns, fields),
  );
}
