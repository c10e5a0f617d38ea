// SVG line charts.

import { createSvgElement } from "./dom.js";

const PLOT_AREA = { width: 360, height: 280, left: 56, right: 346, top: 12, bottom: 234 };

export const UNIT_AXIS = { min: 0, max: 1, ticks: [0, 0.25, 0.5, 0.75, 1] };

/** An axis that covers `values`, with round limits and a tick step of at least `minStep`. */
export function computeAxis(values, minStep) {
  const min = Math.min(...values);
  const max = Math.max(...values);
  const rawStep = Math.max((max - min) / 5, minStep);
  const step = [1, 2, 5, 10]
    .map((factor) => factor * 10 ** Math.floor(Math.log10(rawStep)))
    .find((candidate) => candidate >= rawStep);
  const firstIndex = Math.floor(min / step);
  const length = Math.max(1, Math.ceil(max / step) - firstIndex) + 1;
  const ticks = Array.from({ length }, (_, i) => Number(((firstIndex + i) * step).toPrecision(6)));
  return { min: ticks[0], max: ticks.at(-1), ticks };
}

/**
 * `renderSeries` returns the data's elements. It is given `renderLine(points, className)` and
 * `renderMarker(point, radius, title, className)`, which take data coordinates.
 */
export function renderChart({ xAxis, yAxis, description }, renderSeries) {
  const { width, height, left, right, top, bottom } = PLOT_AREA;
  const createScale =
    ({ min, max }, start, end) =>
    (value) =>
      start + ((end - start) * (value - min)) / (max - min);
  const scaleX = createScale(xAxis, left, right);
  const scaleY = createScale(yAxis, bottom, top);
  const renderLine = (points, className) =>
    createSvgElement("polyline", {
      class: className,
      points: points.map(([x, y]) => `${scaleX(x)},${scaleY(y)}`).join(" "),
    });
  const renderMarker = ([x, y], radius, title, className = "marker") =>
    createSvgElement(
      "circle",
      { class: className, cx: scaleX(x), cy: scaleY(y), r: radius },
      createSvgElement("title", {}, title),
    );
  const center = { x: (left + right) / 2, y: (top + bottom) / 2 };

  return createSvgElement(
    "svg",
    { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description },
    yAxis.ticks.map((tick) => [
      renderLine(
        [
          [xAxis.min, tick],
          [xAxis.max, tick],
        ],
        "grid",
      ),
      createSvgElement("text", { class: "y-tick", x: left - 8, y: scaleY(tick) + 4 }, tick),
    ]),
    xAxis.ticks.map((tick) => createSvgElement("text", { x: scaleX(tick), y: bottom + 18 }, tick)),
    createSvgElement("text", { class: "axis-label", x: center.x, y: height - 6 }, xAxis.label),
    createSvgElement(
      "text",
      { class: "axis-label", transform: `translate(10 ${center.y}) rotate(-90)` },
      yAxis.label,
    ),
    renderSeries({ renderLine, renderMarker }),
  );
}
