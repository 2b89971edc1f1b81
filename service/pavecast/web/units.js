// The switch between metric and US units. Values stay metric, and are converted only to be shown or typed.

import { amount, exact, label, NO_VALUE, toPlaces, withUnit } from "./words.js";

const ITEM = "pavecast-units";
const KM_A_MILE = 1.609344;
// By metric unit: the US one, how many of it make one of the metric, and the decimal places to show.
const US_UNITS = {
  "m/km": ["in/mi", 63.36, 0],
  km: ["mi", 1 / KM_A_MILE, 2],
  mm: ["in", 1 / 25.4, 3],
  "a km": ["a mile", KM_A_MILE, 0],
};

export const SYSTEMS = [
  ["metric", "Metric"],
  ["us", "US"],
];

export const chosenSystem = () => (localStorage.getItem(ITEM) === "us" ? "us" : "metric");

export const chooseSystem = (system) => localStorage.setItem(ITEM, system);

/** How values of a metric unit are shown. Each function takes metric values. */
export function measure(metricUnit, system = chosenSystem()) {
  const [unit, per, places] = (system === "us" && US_UNITS[metricUnit]) || [metricUnit, 1, 2];
  const shown = (value) => (Number.isFinite(value) ? value * per : null);
  const fixed = toPlaces(places);
  const number = (value) => fixed(shown(value));
  // A converted value would otherwise show more digits than anyone typed.
  const plain = (value) => (per === 1 ? value : Number((value * per).toFixed(places + 1)));
  const titled = (title) => (unit ? `${title} (${unit})` : title);
  return {
    unit,
    per,
    shown,
    number,
    plain,
    titled,
    amount: (value) => amount(shown(value)),
    said: (value) => withUnit(number(value), unit),
    stated: (value) => withUnit(exact(plain(value)), unit),
    range: (low, high) => (Number.isFinite(low) ? `${number(low)} to ${number(high)}` : NO_VALUE),
    axis: (title, domain) => ({ title: titled(title), domain, per }),
  };
}

/** A field's name with the unit that it is shown in. */
export const titled = ({ name, unit }) => measure(unit).titled(label(name));
