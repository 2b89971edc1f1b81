// A lanes answer for a whole file: strip charts, and the survey plan.

import { fromZero } from "./axes.js";
import { carriagewayName, carriageways } from "./carriageways.js";
import { legend } from "./chart.js";
import { button, html, notice, panel, replace } from "./dom.js";
import { flagList } from "./flags.js";
import { chooser } from "./form.js";
import { indexFields, VERDICTS } from "./limits-form.js";
import { mapPanel } from "./map.js";
import { stripChart } from "./strip-chart.js";
import { numberColumn, pagedTable, textColumn } from "./table.js";
import { measure, titled } from "./units.js";
import { amount, counted, exact, label, listed, percent } from "./words.js";

const FEWEST_SHOWN = 10;
// A new limit brings a new answer, which should open on the same carriageway and index.
const lastShown = { way: null, index: null };

export function roadPanels(card, limits, answer) {
  const { predictions, plan, plan_totals: [totals] = [] } = answer;
  const ways = carriageways(answer, card.parts.lanes.predicted_lanes.length);
  const strips = stripViewer(card, limits, answer, ways);
  const flags = flagList(predictions.flags, card.jobs.lanes.flags, "lane section");
  const title = "Lanes along the road";
  const map = roadMap(card, answer, ways);
  if (!totals)
    return [panel(title, "Set a limit to see which stretches need a survey.", flags, strips.node), map];

  const { needs_survey_sections: unsure, lane_sections: all } = totals;
  return [
    panel(
      title,
      `${amount(unsure)} of ${counted(all, "unsurveyed lane section")} ${unsure === 1 ? "needs" : "need"} a survey.`,
      html(
        "p.support",
        `Of the rest, the model puts ${amount(totals.pass_sections)} within every limit and ${amount(totals.fail_sections)} past one.`,
      ),
      flags,
      strips.node,
    ),
    plan.length > 0 && planPanel(plan, totals, ways, strips.zoomTo),
    map,
  ];
}

/** A section is drawn once for each lane, so a verdict that needs action lies on top of a pass. */
function roadMap(card, { predictions, geometry }, ways) {
  const [rows, lanes] = [ways.flatMap((way) => way.rows), card.parts.lanes.predicted_lanes];
  if (!geometry) return null;
  if (!predictions.verdict) return mapPanel("The answered sections", geometry, [["main", "Answered", rows]]);
  const has = (verdict) => (row) =>
    lanes.some((_, at) => predictions.verdict[row * lanes.length + at] === verdict);
  const classes = Object.entries(VERDICTS).map(([verdict, [tone, words]]) => [
    tone,
    words,
    rows.filter(has(verdict)),
  ]);
  return mapPanel("Sections by the verdict on their worst lane", geometry, classes);
}

function planPanel(plan, totals, ways, zoomTo) {
  const distance = measure("km");
  const along = (title, name) =>
    numberColumn(distance.titled(title), (run) => exact(distance.plain(run[name])));
  const nameOf = ({ road, direction }) => carriagewayName(road, direction);
  const show = (run) => {
    // A carriageway whose rows all failed has a run and no chart.
    const way = ways.find(({ name }) => name === nameOf(run));
    return way && button("Show", () => zoomTo(way, run), "link");
  };
  const columns = [
    textColumn("Road", (run) => html("span.unbroken", nameOf(run))),
    numberColumn("Lane", (run) => run.lane),
    along("From", "start_km"),
    along("To", "end_km"),
    along("Length", "length_km"),
    textColumn("Reason", (run) => run.reason),
    { ...numberColumn("Chart", show), saved: [] },
  ];
  return panel(
    "Survey plan",
    `Survey ${distance.amount(totals.survey_km)} of ${distance.amount(totals.lane_km)} lane-${distance.unit} in ${counted(totals.runs, "run")}, which saves ${percent(totals.saved_percent / 100)}.`,
    pagedTable("Runs", columns, plan),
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

  function zoomTo(way, run) {
    const first = way.at.findLastIndex((km) => km < run.start_km) + 1;
    const last = way.at.findLastIndex((km) => km < run.end_km);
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
    const previous = column(`previous_${field.name}`);
    const hasPrevious = previous && way.rows.some((row) => previous(row) !== null);
    return {
      number,
      title,
      tone: "main",
      value,
      low,
      high,
      previous: hasPrevious ? previous : null,
      verdict: column("verdict"),
      weak,
    };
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
  const drawn = lanes.flatMap((lane) => [lane.high ?? lane.value, lane.previous]).filter(Boolean);
  const yDomain = fromZero([limit], ...drawn.map((values) => way.rows.map(values)));
  const view = { way, field, limit, yDomain, xDomain: [way.at[0], way.at.at(-1) + way.step] };
  const weak = predicted.filter((lane) => lane.weak).map(({ number }) => `lane ${number}`);
  return [
    legend(
      ["stroke", "measured", "Measured"],
      ["stroke", "main", "Predicted"],
      ["wash", "main", "90% band"],
      limit !== undefined && ["stroke", "limit", `Limit ${measure(field.unit).stated(limit)}`],
      predicted.some((lane) => lane.previous) && ["stroke", "previous", "Previous survey"],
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
