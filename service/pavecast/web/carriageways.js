// Puts a lanes answer in order along each road, for drawing.

import { directionName } from "./words.js";

// A step longer than this many usual ones is a gap in the survey.
const GAP_STEPS = 1.5;

export const carriagewayName = (road, direction) =>
  [road || "Unnamed road", directionName(direction)].filter(Boolean).join(", ");

/**
 * Each is `{ name, placed, rows, at, step }`: its answered rows in order, and where each starts. Rows with
 * no chainage are not `placed`, and stand at their row numbers.
 */
export function carriageways({ sections, predictions }, rowsEach) {
  const groups = new Map();
  for (let row = 0; row < sections.row.length; row++) {
    if (predictions.error[row * rowsEach] !== null) continue;
    const [road, direction] = [sections.road?.[row] ?? "", sections.direction?.[row]];
    const placed = Number.isFinite(sections.chainage_km?.[row]);
    const key = `${placed} ${direction} ${road}`;
    if (!groups.has(key)) {
      const name = carriagewayName(road, direction) + (placed ? "" : ", no chainage");
      groups.set(key, { name, placed, rows: [] });
    }
    groups.get(key).rows.push(row);
  }
  return [...groups.values()].map(({ name, placed, rows }) => {
    const places = placed ? sections.chainage_km : sections.row;
    rows.sort((one, other) => places[one] - places[other]);
    const at = rows.map((row) => places[row]);
    return { name, placed, rows, at, step: placed ? usualStep(at) : 1 };
  });
}

function usualStep(at) {
  const steps = Float64Array.from(at.slice(1), (place, before) => place - at[before]).filter(
    (step) => step > 1e-6,
  );
  return steps.sort()[(steps.length - 1) >> 1] ?? 0.1;
}

export const followsOn = ({ at, step }, position) => at[position] - at[position - 1] <= step * GAP_STEPS;
