// One lane along the road: an index with its band, and under it a ribbon of verdicts.

import { chart, level } from "./chart.js";
import { followsOn } from "./carriageways.js";
import { svg } from "./dom.js";
import { VERDICTS } from "./limits-form.js";
import { measure } from "./units.js";
import { exact } from "./words.js";

// Height tells the verdicts apart too. The tallest is drawn first, so none hides another on a shared pixel.
const RIBBON_HEIGHTS = { needs_survey: 14, fail: 9, pass: 4 };
const RIBBON_GUTTER = 20;

/**
 * `lane` is `{ title, tone, value, low, high, previous, verdict }`, the last five being functions of a row; a
 * measured lane has only `value`. `view` is `{ way, field, limit, xDomain, yDomain }`.
 */
export function stripChart(lane, { way, field, limit, xDomain, yDomain }) {
  const [index, distance] = [measure(field.unit), measure("km")];
  function lines(position) {
    const row = way.rows[position];
    return [
      way.placed ? `${distance.unit} ${exact(distance.plain(way.at[position]))}` : `Row ${way.at[position]}`,
      index.said(lane.value(row)),
      lane.low && `90% band ${index.range(lane.low(row), lane.high(row))}`,
      Number.isFinite(lane.previous?.(row)) && `Previous survey ${index.said(lane.previous(row))}`,
      lane.verdict && VERDICTS[lane.verdict(row)][1],
    ];
  }
  const draw = (frame) => [marks(frame, lane, way), limit !== undefined && level(frame, limit)];
  const gutter = lane.verdict ? RIBBON_GUTTER : 0;
  return chart({
    title: lane.title,
    height: 170 + gutter,
    gutter,
    x: {
      title: way.placed ? distance.titled("Chainage") : "Row in the file",
      domain: xDomain,
      whole: !way.placed,
      format: exact,
      per: way.placed ? distance.per : 1,
    },
    y: { title: lane.title, domain: yDomain, per: index.per },
    draw,
    readout: { at: way.at, lines },
  });
}

/** Sections that start on the same pixel share a cell, which keeps their extremes and all their verdicts. */
function cells({ x }, lane, way) {
  const found = [];
  way.rows.forEach((row, position) => {
    const joined = followsOn(way, position);
    const [left, right] = [Math.round(x(way.at[position])), Math.round(x(way.at[position] + way.step))];
    let cell = found.at(-1);
    if (cell?.left !== left) {
      if (joined) cell.right = left;
      cell = {
        left,
        joined,
        least: Infinity,
        greatest: -Infinity,
        low: Infinity,
        high: -Infinity,
        verdicts: new Set(),
      };
      found.push(cell);
    }
    cell.right = Math.max(right, left + 1);
    cell.least = Math.min(cell.least, lane.value(row));
    cell.greatest = Math.max(cell.greatest, lane.value(row));
    if (lane.low)
      [cell.low, cell.high] = [Math.min(cell.low, lane.low(row)), Math.max(cell.high, lane.high(row))];
    if (lane.verdict) cell.verdicts.add(lane.verdict(row));
  });
  return found;
}

/** A stroke for each section that was measured before. Those on the same pixels are drawn once. */
function previousMarks({ x, y }, lane, way) {
  const strokes = way.rows.map((row, position) => {
    const [left, right] = [0, way.step].map((along) => Math.round(x(way.at[position] + along)));
    return lane.previous(row) === null
      ? ""
      : `M${left} ${Math.round(y(lane.previous(row)))}H${Math.max(right, left + 1)}`;
  });
  return svg("path.line.thin.previous", { d: [...new Set(strokes)].join("") });
}

function marks(frame, lane, way) {
  const { y, bottom } = frame;
  const all = cells(frame, lane, way);
  const box = ({ left, right }, top, base) => `M${left} ${top}H${right}V${base}H${left}z`;
  const tread = ({ left, right, joined, least, greatest }) =>
    `${joined ? "L" : "M"}${left} ${y(least)}V${y(greatest)}H${right}`;
  const ribbon = ([verdict, height]) => {
    const boxes = all
      .filter((cell) => cell.verdicts.has(verdict))
      .map((cell) => box(cell, bottom - height, bottom));
    return svg(`path.ribbon.${VERDICTS[verdict][0]}`, { d: boxes.join("") });
  };
  return [
    lane.low &&
      svg("path.band.main", { d: all.map((cell) => box(cell, y(cell.high), y(cell.low))).join("") }),
    lane.previous && previousMarks(frame, lane, way),
    svg(`path.line.thin.${lane.tone}`, { d: all.map(tread).join("") }),
    lane.verdict && Object.entries(RIBBON_HEIGHTS).map(ribbon),
  ];
}
