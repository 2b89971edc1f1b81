// Scales, ticks and axes. An axis is `{ title, domain, log, whole, format, per }`. It is marked in a unit
// of which `per` make one of its values' own.

import { svg } from "./dom.js";
import { compact } from "./words.js";

const PIXELS_A_TICK = { x: 64, y: 44 };

export function extent(...lists) {
  let [least, greatest] = [Infinity, -Infinity];
  for (const list of lists) {
    for (const value of list) {
      if (!Number.isFinite(value)) continue;
      if (value < least) least = value;
      if (value > greatest) greatest = value;
    }
  }
  return [least, greatest];
}

/** Maps values to pixels; `.invert` maps back. */
export function scale({ domain, log }, from, to) {
  const [warp, unwarp] = log ? [Math.log1p, Math.expm1] : [Number, Number];
  const [low, high] = domain.map(warp);
  const slope = (to - from) / (high - low || 1);
  const place = (value) => Math.round((from + (warp(value) - low) * slope) * 10) / 10;
  return Object.assign(place, { invert: (pixel) => unwarp(low + (pixel - from) / slope) });
}

function tickStep({ domain: [low, high], whole }, most) {
  const least = Math.max((high - low) / Math.max(most, 2), whole ? 1 : 1e-9);
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].map((multiple) => multiple * power).find((step) => step >= least);
}

function ticks(axis, most) {
  const [low, high] = axis.domain;
  if (axis.log) {
    const powers = Array.from({ length: 16 }, (_, power) => 10 ** power).filter(
      (tick) => tick >= low && tick <= high,
    );
    const every = Math.ceil(powers.length / (most + 1));
    if (powers.length > 1) return powers.filter((_, place) => place % every === 0);
  }
  const step = tickStep(axis, most);
  const [first, last] = [Math.ceil(low / step - 1e-9), Math.floor(high / step + 1e-9)];
  return Array.from({ length: last - first + 1 }, (_, place) => (first + place) * step);
}

/** From zero, or lower if the values are, to a little over the greatest. */
export function fromZero(...lists) {
  const [least, greatest] = extent([0], ...lists);
  return [least, greatest * 1.08 || 1];
}

export function drawAxes(axes, { x, y, left, right, top, bottom }) {
  const text = (axis, tick) => (axis.format ?? compact)(tick * (axis.per ?? 1));
  const marks = ({ per = 1, ...axis }, most) =>
    ticks({ ...axis, domain: axis.domain.map((end) => end * per) }, most).map((tick) => tick / per);
  return [
    marks(axes.y, (bottom - top) / PIXELS_A_TICK.y + 1).map((tick) => [
      svg("line.grid", { x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      svg("text.tick.ends", { x: left - 8, y: y(tick) + 4 }, text(axes.y, tick)),
    ]),
    marks(axes.x, (right - left) / PIXELS_A_TICK.x).map((tick) => [
      svg("line.axis", { x1: x(tick), x2: x(tick), y1: bottom, y2: bottom + 4 }),
      svg("text.tick.centred", { x: x(tick), y: bottom + 18 }, text(axes.x, tick)),
    ]),
    svg("line.axis", { x1: left, x2: right, y1: bottom, y2: bottom }),
    svg("text.axis-title", { x: 0, y: 13 }, axes.y.title),
    svg("text.axis-title.centred", { x: (left + right) / 2, y: bottom + 36 }, axes.x.title),
  ];
}
