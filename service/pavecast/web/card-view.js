// A model's card: what it is, where it holds, and how well.

import { getBlob, modelPath } from "./api.js";
import { html, panel, save } from "./dom.js";
import { storedKey } from "./key.js";
import { numberColumn, pagedTable, table, textColumn } from "./table.js";
import { measure, titled } from "./units.js";
import { directionName, exact, label, listed, rounded, sentence, spelledOut, toPlaces } from "./words.js";

export function cardView(card) {
  const lanes = card.parts.lanes;
  const facts = [
    ["Method", card.method],
    ["Data", card.data_credit],
    card.survey_dates && ["Surveys", card.survey_dates.join(" to ")],
    card.parent && ["Parent", `${card.parent.name}, version ${card.parent.version}`],
    lanes && ["Lanes", `Predicts ${listed(lanes.predicted_lanes)} from lane ${lanes.surveyed_lane}`],
    card.has_report && ["Report", reportLink(card)],
    ["Version", html("code", card.version)],
  ];
  return html(
    "div.results",
    html(
      "div.side-by-side.roomy",
      panel(
        "About this model",
        sentence(card.description),
        html(
          "dl",
          facts.filter(Boolean).map(([term, fact]) => [html("dt", term), html("dd", fact)]),
        ),
        card.notes.length > 0 && [
          html("h3", "Before you rely on it"),
          html(
            "ul.notes",
            card.notes.map((note) => html("li", note)),
          ),
        ],
      ),
      panel(
        "Where it holds",
        "A model holds for roads like those it was fitted to.",
        html(
          "p.support",
          "Results outside these ranges are flagged. For another network, train on its own surveys.",
        ),
        rangesTable(card.inputs),
        lanes?.stretches.length > 0 && stretchesTable(lanes.stretches),
      ),
    ),
    Object.values(card.validation).map(scoresPanel),
  );
}

/** A link carries no API key, so where one is needed the report is fetched and saved. */
function reportLink({ name }) {
  const href = `${modelPath(name)}/report`;
  async function onclick(event) {
    if (!storedKey()) return;
    event.preventDefault();
    save(await getBlob(href), `${name}-report.html`);
  }
  return html("a", { href, target: "_blank", onclick }, "Open the training report");
}

function rangesTable(inputs) {
  const columns = [
    inputs.some(({ surface }) => surface) && textColumn("Surface", ({ surface }) => label(surface ?? "all")),
    textColumn("Input", titled),
    numberColumn("From", ({ low, unit }) => rounded(measure(unit).shown(low))),
    numberColumn("To", ({ high, unit }) => rounded(measure(unit).shown(high))),
  ];
  return table("Trained ranges", columns, inputs);
}

function stretchesTable(stretches) {
  const { plain, titled: inUnit } = measure("km");
  const columns = [
    textColumn("Road", ({ road }) => road ?? "Not named"),
    textColumn("Direction", ({ direction }) => directionName(direction)),
    numberColumn(inUnit("From"), ({ from_km: km }) => exact(plain(km))),
    numberColumn(inUnit("To"), ({ to_km: km }) => exact(plain(km))),
  ];
  return pagedTable("Trained stretches", columns, stretches);
}

function scoresPanel({ title, protocol, rows }) {
  function column(name) {
    const numbers = rows.map((row) => row[name]).filter((value) => typeof value === "number");
    // The same places all down a column, so that its decimal points line up.
    const places = Math.max(0, ...numbers.map((value) => exact(value).split(".")[1]?.length ?? 0));
    const number = toPlaces(Math.min(places, 3));
    function cell({ [name]: value }) {
      if (typeof value === "boolean") return value ? "Yes" : "No";
      // An index's unit is that of its row's errors.
      return typeof value === "string" ? (name === "index" ? spelledOut : label)(value) : number(value);
    }
    return (numbers.length ? numberColumn : textColumn)(label(name), cell);
  }
  const columns = [...new Set(rows.flatMap(Object.keys))].map(column);
  return panel(title, null, html("p.support", protocol), table(title, columns, rows));
}
