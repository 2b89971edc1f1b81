// A lanes answer for a whole file: strip charts, and the stretches to survey.

import { fromZero } from "./axes.js";
import { carriageways, runs } from "./carriageways.js";
import { legend } from "./chart.js";
import { button, html, notice, panel, replace } from "./dom.js";
import { flagList } from "./flags.js";
import { chooser } from "./form.js";
import { indexFields, VERDICTS } from "./limits-form.js";
import { stripChart } from "./strip-chart.js";
import { numberColumn, pagedTable, positions, textColumn } from "./table.js";
import { amount, counted, exact, label, listed, percent, titled, withUnit } from "./words.js";

const FEWEST_SHOWN = 10;
// A new limit brings a new answer, which should open on the same carriageway and index.
const lastShown = { way: null, index: null };

export function roadPanels(card, limits, answer) {
  const { predictions } = answer;
  const lanes = card.parts.lanes.predicted_lanes;
  const ways = carriageways(answer, lanes.length);
  const strips = stripViewer(card, limits, answer, ways);
  const answered = positions(predictions.error.length, (at) => predictions.error[at] === null);
  const having = (verdict) => answered.filter((at) => predictions.verdict[at] === verdict).length;
  const flags = flagList(predictions.flags, card.jobs.lanes.flags, "lane section");
  const title = "Lanes along the road";
  if (!predictions.verdict)
    return panel(title, "Set a limit to see which stretches need a survey.", flags, strips.node);

  const [unsure, failing, passing] = ["needs_survey", "fail", "pass"].map(having);
  const share = percent(unsure / answered.length);
  return [
    panel(
      title,
      `${amount(unsure)} of ${counted(answered.length, "unsurveyed lane section")} (${share}) ${unsure === 1 ? "needs" : "need"} a survey.`,
      html(
        "p.support",
        `Of the rest, the model puts ${amount(passing)} within every limit and ${amount(failing)} past one.`,
      ),
      flags,
      strips.node,
    ),
    unsure > 0 && stretchesPanel(lanes, predictions, ways, strips.zoomTo),
  ];
}

function stretchesPanel(lanes, predictions, ways, zoomTo) {
  const stretches = ways.flatMap((way) =>
    lanes.flatMap((lane, offset) =>
      runs(way, (row) => predictions.needs_survey[row * lanes.length + offset]).map((run) => ({
        way,
        lane,
        ...run,
      })),
    ),
  );
  const size = ({ first, last }) => last - first + 1;
  stretches.sort((one, other) => size(other) - size(one));
  const place = ({ placed, at }, position) => (placed ? `km ${exact(at[position])}` : `row ${at[position]}`);
  const columns = [
    numberColumn("Lane", ({ lane }) => lane),
    numberColumn("First section", ({ way, first }) => place(way, first)),
    numberColumn("Last section", ({ way, last }) => place(way, last)),
    numberColumn("Sections", (stretch) => amount(size(stretch))),
    textColumn("Road", ({ way }) => html("span.unbroken", way.name)),
    numberColumn("Chart", (stretch) => button("Show", () => zoomTo(stretch), "link")),
  ];
  const count = stretches.length === 1 ? "1 stretch needs" : `${amount(stretches.length)} stretches need`;
  return panel(
    "Stretches to survey",
    `${count} a survey; the longest has ${counted(size(stretches[0]), "section")}.`,
    pagedTable("Stretches", columns, stretches),
  );
}

/** The charts of one carriageway and index, over a window of its sections that can be moved and zoomed. */
function stripViewer(card, limits, answer, ways) {
  const fields = indexFields(card);
  const charts = html("div");
  let [start, count] = [0, Infinity];
  const [wayField, wayChoice] = chooser(
    "Carriageway",
    ways.map(({ name }, at) => [at, name]),
    () => show(0, Infinity),
  );
  const [indexField, indexChoice] = chooser(
    "Index",
    fields.map(({ name }) => [name, label(name)]),
    () => show(start, count),
  );

  function show(wantedStart, wantedCount) {
    const whole = ways[wayChoice.selectedIndex];
    Object.assign(lastShown, { way: whole.name, index: indexChoice.value });
    count = Math.min(Math.max(Math.round(wantedCount), FEWEST_SHOWN), whole.rows.length);
    start = Math.min(Math.max(Math.round(wantedStart), 0), whole.rows.length - count);
    const way = {
      ...whole,
      rows: whole.rows.slice(start, start + count),
      at: whole.at.slice(start, start + count),
    };
    replace(charts, laneCharts(card, answer, way, fields[indexChoice.selectedIndex], limits));
  }
  const centre = (middle, size) => show(middle - size / 2, size);
  const zoom = (factor) => () => centre(start + count / 2, Math.max(count * factor, FEWEST_SHOWN));
  const move = (side) => () => show(start + (side * count) / 2, count);
  const buttons = [
    ["←", "Move back", move(-1)],
    ["→", "Move on", move(1)],
    ["+", "Zoom in", zoom(0.5)],
    ["−", "Zoom out", zoom(2)],
  ].map(([sign, ariaLabel, act]) => Object.assign(button(sign, act), { ariaLabel, title: ariaLabel }));
  const zooming = html(
    "div.row.zoom",
    buttons,
    button("All", () => show(0, Infinity)),
  );
  const node = html("div.strips", { tabindex: -1 }, html("div.row", wayField, indexField, zooming), charts);

  function zoomTo({ way, first, last }) {
    wayChoice.selectedIndex = ways.indexOf(way);
    centre((first + last + 1) / 2, last - first + 1 + 2 * FEWEST_SHOWN);
    node.focus();
  }
  const placeOf = (wanted, named) =>
    Math.max(
      named.findIndex(({ name }) => name === wanted),
      0,
    );
  wayChoice.selectedIndex = placeOf(lastShown.way, ways);
  indexChoice.selectedIndex = placeOf(lastShown.index, fields);
  show(0, Infinity);
  return { node, zoomTo };
}

function laneCharts(card, { sections, predictions }, way, field, limits) {
  const { surveyed_lane: surveyed, predicted_lanes: numbers } = card.parts.lanes;
  const predicted = numbers.map((number, offset) => {
    const column = (name) => predictions[name] && ((row) => predictions[name][row * numbers.length + offset]);
    const [value, low, high] = ["", "_low", "_high"].map((end) => column(`predicted_${field.name}${end}`));
    const weak = way.rows.some((row) => column("no_better_than_mean")(row)?.split(" ").includes(field.name));
    const title = `Lane ${number}, predicted: ${titled(field)}`;
    return { number, title, tone: "main", value, low, high, verdict: column("verdict"), weak };
  });
  const value = (row) => sections[field.name][row];
  const measured = {
    number: surveyed,
    title: `Lane ${surveyed}, measured: ${titled(field)}`,
    tone: "measured",
    value,
  };
  const lanes = [measured, ...predicted].sort((one, other) => one.number - other.number);
  const limit = limits[`limit_${field.name}`];
  const yDomain = fromZero([limit], ...lanes.map((lane) => way.rows.map(lane.high ?? lane.value)));
  const view = { way, field, limit, yDomain, xDomain: [way.at[0], way.at.at(-1) + way.step] };
  const weak = predicted.filter((lane) => lane.weak).map(({ number }) => `lane ${number}`);
  return [
    legend(
      ["stroke", "measured", "Measured"],
      ["stroke", "main", "Predicted"],
      ["wash", "main", "90% band"],
      limit !== undefined && ["stroke", "limit", withUnit(`Limit ${exact(limit)}`, field.unit)],
      ...(predictions.verdict ? Object.values(VERDICTS).map(([tone, words]) => ["swatch", tone, words]) : []),
    ),
    weak.length > 0 &&
      notice(
        "caution",
        "Weak prediction.",
        `${label(field.name)} in ${listed(weak)} was no better than its mean in validation.`,
      ),
    lanes.map((lane) => stripChart(lane, view)),
  ];
}
