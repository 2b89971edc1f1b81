// Sections on a plain map with no background, so that it needs no other host.

import { extent } from "./axes.js";
import { legend } from "./chart.js";
import { html, panel, replace, svg } from "./dom.js";
import { measure } from "./units.js";
import { exact } from "./words.js";

const [HEIGHT, MARGIN, SCALE_ROOM] = [380, 14, 26];
const KM_A_DEGREE = 111.2;
const REACH_PIXELS = 12;

const isPoint = (value) => Number.isFinite(value?.[0]) && Number.isFinite(value[1]);

/** Any GeoJSON geometry as runs of points. A lone point is a run of one. */
function runsOf(geometry) {
  if (Array.isArray(geometry?.geometries)) return geometry.geometries.flatMap(runsOf);
  const within = (nested) => {
    if (isPoint(nested)) return [[nested]];
    if (!Array.isArray(nested) || !nested.length) return [];
    return nested.every(isPoint) && geometry.type !== "MultiPoint" ? [nested] : nested.flatMap(within);
  };
  return within(geometry?.coordinates);
}

/** Degrees are narrowed by the latitude. Any other coordinates are taken as a flat grid of unknown scale. */
function projection(points, width) {
  const [[west, east], [south, north]] = [0, 1].map((axis) => extent(points.map((point) => point[axis])));
  const inDegrees = Math.max(-west, east) <= 180 && Math.max(-south, north) <= 90;
  const narrowing = inDegrees ? Math.cos((((south + north) / 2) * Math.PI) / 180) : 1;
  const height = HEIGHT - SCALE_ROOM;
  const span = Math.max(
    ((east - west) * narrowing) / (width - 2 * MARGIN),
    (north - south) / (height - 2 * MARGIN),
  );
  const unitsAPixel = span || 1e-5;
  return {
    kmAPixel: inDegrees && unitsAPixel * KM_A_DEGREE,
    place: ([x, y]) => [
      Math.round(width / 2 + ((x - (west + east) / 2) * narrowing) / unitsAPixel),
      Math.round(height / 2 - (y - (south + north) / 2) / unitsAPixel),
    ],
  };
}

function scaleBar(kmAPixel) {
  const { unit, per } = measure("km");
  const length = 10 ** Math.floor(Math.log10(140 * kmAPixel * per));
  const [end, y] = [MARGIN + length / (kmAPixel * per), HEIGHT - 12];
  return [
    svg("line.line.marker", { x1: MARGIN, x2: end, y1: y, y2: y }),
    svg("text", { x: end + 6, y: y + 4 }, `${exact(length)} ${unit}. North is up.`),
  ];
}

/**
 * `shapes[item]` is GeoJSON or null. `classes` are `[tone, words, items]`, and later ones are drawn on top.
 * `open(item)` is called for a click near one. Gives null if nothing has a place.
 */
export function mapPanel(title, shapes, classes, open = null) {
  const withRuns = (items) => items.map((item) => ({ item, runs: runsOf(shapes?.[item]) }));
  const layers = classes.map(([tone, words, items]) => ({ tone, words, drawn: withRuns(items) }));
  const all = layers.flatMap(({ drawn }) => drawn);
  const points = all.flatMap(({ runs }) => runs.flat());
  if (!points.length) return null;

  const canvas = svg("svg", { height: HEIGHT, role: "img", "aria-label": `Map: ${title}` });
  const figure = html("figure.chart.map", canvas);
  let view;
  new ResizeObserver(([{ contentRect }]) => {
    if (!contentRect.width) return;
    view = projection(points, contentRect.width);
    // Sections that fall on the same pixels are drawn once.
    const path = (drawn) => {
      const runs = drawn.flatMap((each) =>
        each.runs.map((run) => `M${[...new Set(run.map((at) => `${view.place(at)}`))].join("L")}h0`),
      );
      return [...new Set(runs)].join("");
    };
    const roads = layers.map(({ tone, drawn }) => svg(`path.road.${tone}`, { d: path(drawn) }));
    replace(canvas, roads, view.kmAPixel && scaleBar(view.kmAPixel));
  }).observe(figure);

  figure.addEventListener("click", ({ clientX, clientY }) => {
    const { left, top } = canvas.getBoundingClientRect();
    let [nearest, least] = [null, REACH_PIXELS];
    for (const { item, runs } of all) {
      for (const run of runs.map((each) => each.map(view.place))) {
        run.forEach((point, at) => {
          const distance = distanceTo([clientX - left, clientY - top], point, run[at + 1] ?? point);
          if (distance <= least) [nearest, least] = [item, distance];
        });
      }
    }
    if (nearest !== null) open?.(nearest);
  });
  const unplaced = all.filter(({ runs }) => !runs.length).length;
  return panel(
    "Map",
    null,
    html(
      "p.support",
      `${title}. `,
      open && "Click one to see its forecast. ",
      unplaced > 0 && `Not drawn, for want of a place: ${exact(unplaced)}.`,
    ),
    figure,
    legend(
      ...layers.toReversed().map(({ tone, words, drawn }) => drawn.length > 0 && ["swatch", tone, words]),
    ),
  );
}

function distanceTo([x, y], [x0, y0], [x1, y1]) {
  const along = ((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2 || 1);
  const share = Math.min(Math.max(along, 0), 1);
  return Math.hypot(x - x0 - share * (x1 - x0), y - y0 - share * (y1 - y0));
}
