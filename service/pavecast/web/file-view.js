// The view of a whole table: takes a file or the example, and shows what the service makes of it.

import { postFile, Refusal } from "./api.js";
import { button, html, notice, panel, save } from "./dom.js";
import { exampleFile } from "./example.js";
import { downloadBar, failedPanel, readingSummary } from "./file-panels.js";
import { blamed, liveForm } from "./form.js";
import { formatOf } from "./formats.js";
import { hasLimit, limitsForm } from "./limits-form.js";
import { networkPanels } from "./network-panels.js";
import { failure, Outlet } from "./outlet.js";
import { planForm } from "./plan-form.js";
import { readingForm } from "./reading-form.js";
import { roadPanels } from "./road-panels.js";
import { positions, table, textColumn } from "./table.js";
import { listed } from "./words.js";

const AS_COLUMNS = { on_error: "row", layout: "columns", echo: true };
const JOBS = {
  iri: {
    name: "forecast",
    form: (card) => planForm(card, { network: true }),
    // A section's own curve is fetched when it is opened, which keeps a large answer small.
    delivery: () => ({ ...AS_COLUMNS, summary: true, yearly: false }),
    panels: networkPanels,
    promise: "See the network's condition year by year.",
  },
  lanes: {
    name: "lanes",
    form: (card) => limitsForm(card, { plan: true }),
    delivery: (options) => ({ ...AS_COLUMNS, plan: hasLimit(options) }),
    panels: roadPanels,
    promise: "See every lane along the road, and where a survey is needed.",
  },
};

// A file that misses its target would otherwise replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());

/** A copy, as a browser cannot send a file again once it has been saved over. */
async function copyOf(file, synthetic = false) {
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Refusal(`The browser could not read ${file.name}. Choose one file, not a folder.`);
  });
  return { name: file.name, blob: new Blob([bytes], { type: formatOf(file.name)[1] }), synthetic };
}

export function fileView(card) {
  const job = JOBS[card.kind];
  const [settings, reading] = [job.form(card), readingForm()];
  const chosenName = html("p.file-name");
  let load = null;

  const results = new Outlet("div.results", (error) => {
    const refusal = blamed(error, settings.form, reading.form);
    const offers = reading.offers(error.reading);
    return refusal || offers ? failure(refusal ?? error, offers) : null;
  });

  const send = (source, more, how) =>
    postFile(card, job.name, source.blob, { ...settings.values(), ...reading.form.values(), ...more }, how);

  async function answer(signal) {
    if (!load) return invitation(card.jobs[job.name], job.promise, useExample);
    const source = await load();
    const options = settings.values();
    const answered = await (await send(source, job.delivery(options), { signal })).json().catch(() => {
      throw new Refusal(
        "The answer was cut off, or is too large for a browser. Try again, or split the file.",
      );
    });
    const { sections, surveys, predictions, notes } = answered;
    const rowsEach = card.parts.lanes?.predicted_lanes.length ?? 1;
    const failed = positions(sections.row.length, (row) => predictions.error[row * rowsEach] !== null);
    const download = async (more, accept) =>
      (await send(source, { on_error: "row", ...more }, { accept })).blob();
    return [
      source.synthetic &&
        notice(
          "synthetic",
          "Synthetic example.",
          "These rows were generated inside the model's ranges. They describe no real road. ",
          button("Save them as a template", () => save(source.blob, source.name), "link"),
        ),
      html(
        "section.panel.file-summary",
        { "aria-label": "The file" },
        readingSummary(source.name, sections.row.length, failed.length, surveys?.id.length > sections.row.length && surveys.id.length),
        downloadBar(source.name, `${card.name}-${job.name}`, download, answered.plan?.length > 0),
        notes.length > 0 &&
          html(
            "ul.notes",
            notes.map((note) => html("li", note)),
          ),
        reading.offers(answered.reading),
      ),
      failed.length < sections.row.length && job.panels(card, options, answered),
      failed.length > 0 && failedPanel(answered, failed, rowsEach),
    ];
  }

  const update = (waitMs) => results.show(answer, waitMs);

  function use(name, copy) {
    let copied;
    load = async () => (copied ??= await copy());
    chosenName.textContent = name;
    // What was said of one file's units must not be applied to the next.
    reading.clear();
    // On a phone the answer lies below the form, out of sight.
    update(0).then(
      () => results.node.offsetTop > target.offsetTop + innerHeight / 2 && results.node.scrollIntoView(),
    );
  }
  const useFile = (file) => file && use(file.name, () => copyOf(file));
  const useExample = () => use("Synthetic example", async () => copyOf(await exampleFile(card), true));

  const picker = html("input", { type: "file", hidden: true, oninput: (event) => event.stopPropagation() });
  picker.addEventListener("change", () => {
    useFile(picker.files[0]);
    picker.value = "";
  });
  const target = html(
    "div.drop",
    html("b", "Drop a spreadsheet here"),
    html(
      "div.row",
      button("Choose a file", () => picker.click(), "primary"),
      button("Load an example", useExample),
    ),
    chosenName,
    picker,
  );
  const highlight = (on) => () => target.classList.toggle("over", on);
  function ondrop({ dataTransfer: { files } }) {
    highlight(false)();
    if (files.length > 1) use("", () => Promise.reject(new Refusal("Drop one file at a time.")));
    else useFile(files[0]);
  }
  update(0);
  return html(
    "div.workspace",
    { ondrop, ondragover: highlight(true), ondragleave: highlight(false) },
    liveForm(update, target, settings.nodes, reading.node),
    results.node,
  );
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
      "Common spellings and other units are understood. ",
      button("Try it with synthetic data", useExample, "link"),
    ),
    table("Columns", columns, fields),
  );
}
