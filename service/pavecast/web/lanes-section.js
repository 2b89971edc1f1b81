// The view of one typed section, for a lanes model.

import { post } from "./api.js";
import { fromZero } from "./axes.js";
import { chart, dot, legend, level } from "./chart.js";
import { html, panel, svg } from "./dom.js";
import { flagList } from "./flags.js";
import { blamed, fieldNamed, Form, group, liveForm } from "./form.js";
import { indexFields, limitsForm, VERDICTS } from "./limits-form.js";
import { failure, Outlet } from "./outlet.js";
import { numberColumn, table, textColumn } from "./table.js";
import { exact, interval, label, listed, sentence, titled, twoPlaces } from "./words.js";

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
  const [form, limits] = [new Form(), limitsForm(card)];
  const add = (name, more) => form.add({ ...fieldNamed(job, name), ...more }, job.example[name]);
  const results = new Outlet("div.results", (error) => {
    const refusal = blamed(error, form, limits.form);
    return refusal && failure(refusal);
  });

  async function answer(signal) {
    const [section, options] = [form.values(), limits.values()];
    const { predictions } = await post(card, "lanes", { sections: [section], ...options }, signal);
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
  );
  update(0);
  return html("div.workspace", inputs, results.node);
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
  const estimate =
    ({ name }) =>
    (lane) => [
      twoPlaces(lane[`predicted_${name}`]),
      lane.no_better_than_mean?.split(" ").includes(name) ? "*" : null,
      html("small", interval(lane[`predicted_${name}_low`], lane[`predicted_${name}_high`])),
    ];
  const verdict = (lane) =>
    lane.verdict &&
    html("span.verdict", html(`i.swatch.${VERDICTS[lane.verdict][0]}`), VERDICTS[lane.verdict][1]);
  const columns = [
    textColumn("Lane", (lane) => lane.predicted_lane),
    textColumn("Verdict", verdict),
    ...fields.map((field) => numberColumn(titled(field), estimate(field))),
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
    limit !== undefined && level(frame, limit, `Limit ${exact(limit)}`),
  ];
  return chart({
    title: `${label(field.name)} in each lane`,
    height: 200,
    x: { title: "Lane", domain: [-0.5, lanes.length - 0.5], whole: true, format: (place) => lanes[place] },
    y: { title: titled(field), domain: fromZero(highs, [section[field.name], limit]) },
    draw,
  });
}
