// A chart that is drawn anew at each width, so that its text keeps its size on a phone.

import { drawAxes, scale } from "./axes.js";
import { html, replace, svg } from "./dom.js";

const MARGIN = { left: 46, right: 18, top: 28, bottom: 42 };

/**
 * `draw(frame)` gives the marks; a frame holds the scales `x` and `y` and the plot's edges.
 * `readout` is `{ at, lines(position) }`: what to say of each x in the sorted list `at`.
 */
export function chart({ title, x, y, draw, readout = null, height = 280, gutter = 0 }) {
  const canvas = svg("svg", { height, role: "img", "aria-label": title });
  const figure = html("figure.chart", canvas);
  const cursor = svg("line.cursor");
  let frame;
  new ResizeObserver(([{ contentRect }]) => {
    if (!contentRect.width) return;
    const [left, right] = [MARGIN.left, contentRect.width - MARGIN.right];
    const [top, bottom] = [MARGIN.top, height - MARGIN.bottom];
    frame = { left, right, top, bottom, x: scale(x, left, right), y: scale(y, bottom - gutter, top) };
    replace(canvas, drawAxes({ x, y }, frame), draw(frame), cursor);
  }).observe(figure);
  if (readout?.at.length) addReadout(figure, cursor, readout, () => frame);
  return figure;
}

/** The values under the pointer, or at the place that the arrow keys have reached. */
function addReadout(figure, cursor, { at, lines }, currentFrame) {
  const tip = figure.appendChild(html("div.tip", { role: "status" }));
  let position = 0;
  function show(wanted) {
    position = Math.min(Math.max(wanted, 0), at.length - 1);
    const { x, top, bottom, left, right } = currentFrame();
    const pixel = x(at[position]);
    cursor.setAttribute("transform", `translate(${pixel} ${top})`);
    cursor.setAttribute("y2", bottom - top);
    replace(
      tip,
      lines(position)
        .filter(Boolean)
        .map((line) => html("div", line)),
    );
    tip.classList.toggle("on-left", pixel > (left + right) / 2);
  }
  figure.tabIndex = 0;
  figure.addEventListener("focus", () => show(position));
  figure.addEventListener("pointermove", ({ clientX }) => {
    const value = currentFrame().x.invert(clientX - figure.getBoundingClientRect().left);
    const next = at.findIndex((each) => each >= value);
    show(next < 0 ? Infinity : next - (value - at[next - 1] < at[next] - value));
  });
  figure.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (!step) return;
    event.preventDefault();
    show(position + step);
  });
}

/** Each entry is `[shape, tone, text]`, or false to leave it out. */
export const legend = (...entries) =>
  html(
    "ul.legend",
    entries.filter(Boolean).map(([shape, tone, text]) => html("li", html(`i.${shape}.${tone}`), text)),
  );

const points = ({ x, y }, xs, ys) =>
  xs.flatMap((value, at) => (ys[at] === null ? [] : `${x(value)},${y(ys[at])}`));

export const line = (frame, tone, xs, ys) =>
  svg(`polyline.line.${tone}`, { points: points(frame, xs, ys).join(" ") });

export const band = (frame, tone, xs, lows, highs) =>
  svg(`polygon.band.${tone}`, {
    points: [...points(frame, xs, highs), ...points(frame, xs, lows).reverse()].join(" "),
  });

export const dot = ({ x, y }, tone, atX, atY) =>
  svg(`circle.dot.${tone}`, { cx: x(atX), cy: y(atY), r: 4.5 });

export const upright = ({ x, top, bottom }, tone, atX) =>
  svg(`line.line.${tone}`, { x1: x(atX), x2: x(atX), y1: top, y2: bottom });

/** A threshold or limit across the whole plot. */
export const level = ({ y, left, right }, value, text = null) => [
  svg("line.line.limit", { x1: left, x2: right, y1: y(value), y2: y(value) }),
  text && svg("text.note.limit", { x: left + 6, y: y(value) - 6 }, text),
];
