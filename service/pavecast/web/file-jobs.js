// The jobs that take a whole table. Each says what to ask for, and how its answer is shown.

import { answeredCount, failedPanel } from "./file-panels.js";
import { forecastForm } from "./forecast-form.js";
import { hasLimit, limitsForm } from "./limits-form.js";
import { networkPanels } from "./network-panels.js";
import { programmeForm } from "./programme-form.js";
import { presentProgramme } from "./programme-panels.js";
import { roadPanels } from "./road-panels.js";
import { positions } from "./table.js";

const AS_COLUMNS = { layout: "columns", echo: true };
const RECORDS = [
  { name: "works", title: "works", needs: "With id, works_date and any new surface." },
  { name: "traffic", title: "traffic", needs: "With id, year, and ESALs or AADT." },
];

/** For a job that answers each row. Gives a line of counts, the `[text, file ending, options]` of each download, and the panels. */
const rowByRow = (ending, panelsOf) => (card, options, answer) => {
  const { sections, surveys, predictions, plan } = answer;
  const [rows, rowsEach] = [sections.row.length, card.parts.lanes?.predicted_lanes.length ?? 1];
  const failed = positions(rows, (row) => predictions.error[row * rowsEach] !== null);
  return {
    count: answeredCount(rows, failed.length, surveys?.id.length > rows && surveys.id.length),
    downloads: [
      rows > 0 && ["Download result", ending, {}],
      plan?.length > 0 && ["Download plan", "plan", { plan: true }],
    ].filter(Boolean),
    panels: [
      failed.length < rows && panelsOf(card, options, answer),
      failed.length > 0 && failedPanel(answer, failed, rowsEach),
    ],
  };
};

export const NETWORK = {
  name: "forecast",
  described: "forecast",
  form: (card) => forecastForm(card, { network: true }),
  sides: RECORDS,
  groups: true,
  // A section's own curve is fetched when it is opened, which keeps a large answer small.
  delivery: () => ({ ...AS_COLUMNS, summary: true, yearly: false }),
  present: rowByRow("forecast", networkPanels),
  promise: "See the network's condition year by year.",
};

export const PROGRAMME = {
  name: "plan",
  described: "forecast",
  form: programmeForm,
  sides: [
    {
      name: "treatments",
      title: "treatments",
      needs: "With treatment and cost_per_km or cost_per_mi. It takes the place of those typed above.",
    },
    ...RECORDS,
  ],
  delivery: () => ({}),
  present: presentProgramme,
  promise: "See which works a budget should buy. Each section needs its length.",
};

export const WHOLE_ROAD = {
  name: "lanes",
  described: "lanes",
  form: (card) => limitsForm(card, { plan: true }),
  sides: [
    {
      name: "previous",
      title: "a previous survey",
      needs: "Of any lanes, with lane and chainage. A lane that last measured past a limit cannot pass.",
    },
  ],
  delivery: (options) => ({ ...AS_COLUMNS, plan: hasLimit(options) }),
  present: rowByRow("lanes", roadPanels),
  promise: "See every lane along the road, and where a survey is needed.",
};
