// The view of one typed section, for a lanes model.

import { post, Refusal } from "./api.js";
import { fromZero } from "./axes.js";
import { chart, dot, legend, level } from "./chart.js";
import { folded, html, panel, svg } from "./dom.js";
import { flagList } from "./flags.js";
import { blamed, fieldNamed, Form, group, liveForm, optionField, readForms } from "./form.js";
import { indexFields, limitsForm, VERDICTS } from "./limits-form.js";
import { failure, Outlet } from "./outlet.js";
import { numberColumn, rangedColumn, table, textColumn } from "./table.js";
import { measure, titled } from "./units.js";
import { label, listed, sentence } from "./words.js";

const DIRECTIONS = [
  ["", "Not known"],
  [1, "With chainage"],
  [-1, "Against chainage"],
];
const VERBS = {
  needs_survey: ["needs a survey", "need a survey"],
  fail: ["is past a limit", "are past a limit"],
  pass: ["is within the limits", "are within the limits"],
};

export function lanesSection(card) {
  const job = card.jobs.lanes;
  const [form, limits, previous] = [new Form("lanes"), limitsForm(card), previousForm(card)];
  const add = (name, more) => form.add({ ...fieldNamed(job, name), ...more }, job.example[name]);
  const results = new Outlet("div.results", (error) => {
    const refusal = blamed(error, form, limits.form, previous.form);
    return refusal && failure(refusal);
  });

  async function answer(signal) {
    const [section, options, before] = readForms(form, limits.form, previous.form);
    const request = { sections: [section], ...options, ...previous.request(before, section) };
    const { predictions } = await post(card, "lanes", request, signal);
    return lanesPanel(card, section, options, predictions);
  }

  const update = (waitMs) => results.show(answer, waitMs);
  const { surveyed_lane: surveyed, indices, coordinates } = card.parts.lanes;
  const inputs = liveForm(
    update,
    group(
      `Measured in lane ${surveyed}`,
      indices.map((index) => add(index)),
    ),
    group(
      "Place",
      add("road"),
      add("chainage_km"),
      add("direction", { choices: DIRECTIONS, wide: true }),
      coordinates.map((name) => add(name)),
    ),
    limits.nodes,
    previous.node,
  );
  update(0);
  return html("div.workspace", inputs, results.node);
}

/** Each lane's last reading of each index at this place. */
function previousForm(card) {
  const { surveyed_lane: surveyed, predicted_lanes: predicted } = card.parts.lanes;
  const [form, fields] = [new Form("lanes"), indexFields(card)];
  const lanes = [surveyed, ...predicted].sort((one, other) => one - other);
  const nameOf = (lane, field) => `lane_${lane}_${field.name}`;
  const ask = (lane) => (field) =>
    form.add({
      ...field,
      name: nameOf(lane, field),
      title: `Lane ${lane}: ${label(field.name)}`,
      required: false,
    });
  const since = { ...optionField(card.jobs.lanes, "assumed_years_since"), title: "Years ago", wide: true };
  const usual = card.jobs.lanes.options.assumed_years_since.default;
  const node = folded(
    "Previous survey",
    html(
      "div.fields",
      form.add(since, usual),
      lanes.map((lane) => fields.map(ask(lane))),
    ),
  );

  function request(values, { road, direction, chainage_km }) {
    const readingsOf = (lane) =>
      fields
        .filter((field) => nameOf(lane, field) in values)
        .map((field) => [field.name, values[nameOf(lane, field)]]);
    const previous = lanes
      .filter((lane) => readingsOf(lane).length)
      .map((lane) => ({ road, direction, chainage_km, lane, ...Object.fromEntries(readingsOf(lane)) }));
    if (!previous.length) return {};
    if (chainage_km === undefined) {
      throw new Refusal("", [{ field: "chainage_km", message: "is needed with a previous survey" }]);
    }
    return { previous, assumed_years_since: values.assumed_years_since };
  }
  return { form, node, request };
}

function headline(predictions) {
  const clauses = Object.entries(VERBS).flatMap(([verdict, [one, several]]) => {
    const lanes = predictions.filter((each) => each.verdict === verdict).map((each) => each.predicted_lane);
    if (!lanes.length) return [];
    return lanes.length === 1 ? `lane ${lanes} ${one}` : `lanes ${listed(lanes)} ${several}`;
  });
  return clauses.length ? sentence(clauses.join("; ")) : "Set a limit to see which lanes need a survey.";
}

function lanesPanel(card, section, options, predictions) {
  const fields = indexFields(card);
  function estimate(field) {
    const column = rangedColumn(
      titled(field),
      (lane, end) => lane[`predicted_${field.name}${end}`],
      measure(field.unit).number,
    );
    const isWeak = (lane) => lane.no_better_than_mean?.split(" ").includes(field.name);
    return { ...column, cell: (lane) => column.cell(lane).toSpliced(1, 0, isWeak(lane) && "*") };
  }
  const lastReading = ({ name, unit }) =>
    predictions.some((lane) => Number.isFinite(lane[`previous_${name}`])) &&
    numberColumn(`Previous ${titled({ name, unit })}`, (lane) =>
      measure(unit).number(lane[`previous_${name}`]),
    );
  const verdict = (lane) =>
    lane.verdict &&
    html("span.verdict", html(`i.swatch.${VERDICTS[lane.verdict][0]}`), VERDICTS[lane.verdict][1]);
  const columns = [
    textColumn("Lane", (lane) => lane.predicted_lane),
    textColumn("Verdict", verdict),
    ...fields.map(estimate),
    ...fields.map(lastReading),
  ];
  const weak = predictions.some((lane) => lane.no_better_than_mean);
  return panel(
    "The other lanes",
    headline(predictions),
    flagList(
      predictions.map((lane) => lane.flags),
      card.jobs.lanes.flags,
    ),
    html(
      "div.side-by-side",
      fields.map((field) => acrossChart(card, field, section, options, predictions)),
    ),
    legend(
      ["point", "measured", "Measured"],
      ["point", "main", "Predicted"],
      ["wash", "main", "90% interval"],
    ),
    table("Predictions by lane", columns, predictions),
    weak && html("p.hint", "* In validation, this prediction was no better than the index's mean."),
  );
}

function acrossChart(card, field, section, options, predictions) {
  const surveyed = card.parts.lanes.surveyed_lane;
  const lanes = [surveyed, ...predictions.map((each) => each.predicted_lane)].sort(
    (one, other) => one - other,
  );
  const limit = options[`limit_${field.name}`];
  const [values, lows, highs] = ["", "_low", "_high"].map((end) =>
    predictions.map((each) => each[`predicted_${field.name}${end}`]),
  );
  const draw = (frame) => [
    predictions.map(({ predicted_lane: lane }, at) => {
      const [place, top] = [lanes.indexOf(lane), frame.y(highs[at])];
      const box = { x: frame.x(place) - 11, y: top, width: 22, height: frame.y(lows[at]) - top, rx: 3 };
      return [svg("rect.band.main", box), dot(frame, "main", place, values[at])];
    }),
    dot(frame, "measured", lanes.indexOf(surveyed), section[field.name]),
    limit !== undefined && level(frame, limit, `Limit ${measure(field.unit).stated(limit)}`),
  ];
  return chart({
    title: `${label(field.name)} in each lane`,
    height: 200,
    x: { title: "Lane", domain: [-0.5, lanes.length - 0.5], whole: true, format: (place) => lanes[place] },
    y: measure(field.unit).axis(label(field.name), fromZero(highs, [section[field.name], limit])),
    draw,
  });
}
