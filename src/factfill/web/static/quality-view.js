// The Quality view. The HTML file of `evaluate --report` inlines this module and its imports.

import { UNIT_AXIS, computeAxis, renderChart } from "./chart.js";
import { createElement } from "./dom.js";
import { formatCount, formatDecimal, formatPercent } from "./format.js";
import { renderSortableTable } from "./sortable-table.js";

export function renderQualityView({
  summary,
  figures: metrics,
  reliability,
  curve,
  checks: validationRuns,
  best_epoch: bestEpoch,
  tables,
  notes,
}) {
  const renderMetric = ({ label, value, meaning }) =>
    createElement(
      "div",
      { class: "panel" },
      createElement("dt", {}, label),
      createElement("dd", {}, createElement("strong", {}, formatDecimal(value)), meaning),
    );
  return createElement(
    "div",
    { class: "page" },
    createElement(
      "header",
      { class: "page-header" },
      createElement("h1", {}, "Quality"),
      createElement("p", {}, summary),
    ),
    createElement("dl", { class: "metrics" }, metrics.map(renderMetric)),
    createElement(
      "div",
      { class: "charts" },
      reliability.length > 0 && renderReliabilityChart(reliability),
      curve && renderPrecisionRecallChart(curve),
      validationRuns.length > 0 && renderTrainingChart(validationRuns, bestEpoch),
      createElement(
        "ul",
        { class: "notes" },
        notes.map((note) => createElement("li", {}, note)),
      ),
    ),
    tables.map(renderSortableTable),
  );
}

const renderChartFigure = (title, caption, chart) =>
  createElement(
    "figure",
    { class: "panel" },
    createElement(
      "figcaption",
      {},
      createElement("h2", {}, title),
      createElement("p", { class: "muted" }, caption),
    ),
    chart,
  );

function renderReliabilityChart(bins) {
  const maxRowCount = Math.max(...bins.map((bin) => bin.rows));
  const getPoint = (bin) => [bin.stated, bin.observed];
  const describeBin = ({ stated, observed, rows }) =>
    `${formatCount(rows, "row")} given ${formatPercent(stated)}: ${formatPercent(observed)} true`;
  const maxObserved = Math.max(1, ...bins.map((bin) => bin.observed));
  const options = {
    xAxis: { ...UNIT_AXIS, label: "Stated probability" },
    yAxis: { ...UNIT_AXIS, max: maxObserved, label: "Share that was true" },
    description: bins.map(describeBin).join("; "),
  };
  return renderChartFigure(
    "Reliability",
    "Honest probabilities lie on the diagonal. A larger dot has more rows.",
    renderChart(options, ({ renderLine, renderMarker }) => [
      renderLine(
        [
          [0, 0],
          [1, 1],
        ],
        "diagonal",
      ),
      renderLine(bins.map(getPoint), "series"),
      bins.map((bin) =>
        renderMarker(getPoint(bin), 3 + 5 * Math.sqrt(bin.rows / maxRowCount), describeBin(bin)),
      ),
    ]),
  );
}

function renderPrecisionRecallChart(curve) {
  const points = curve.recall.map((recall, i) => [recall, curve.precision[i]]);
  const quartilePoints = [0.25, 0.5, 0.75]
    .map((minRecall) => points.find(([recall]) => recall >= minRecall))
    .filter(Boolean);
  const describePoint = ([recall, precision]) =>
    `${formatPercent(precision)} precision at ${formatPercent(recall)} recall`;
  const options = {
    xAxis: { ...UNIT_AXIS, label: "Recall" },
    yAxis: { ...UNIT_AXIS, label: "Precision" },
    description: quartilePoints.map(describePoint).join("; ") || "Precision against recall",
  };
  return renderChartFigure(
    "Precision and recall",
    "How much of the list is true, as it reaches more of the true facts.",
    renderChart(options, ({ renderLine, renderMarker }) => [
      renderLine(points, "series"),
      quartilePoints.map((point) => renderMarker(point, 3.5, describePoint(point))),
    ]),
  );
}

function renderTrainingChart(validationRuns, bestEpoch) {
  const getPoint = ({ epoch, mrr }) => [epoch, mrr];
  const describeRun = ({ epoch, mrr }) => `Epoch ${epoch}: MRR ${formatDecimal(mrr)}`;
  const mrrValues = validationRuns.map(({ mrr }) => mrr);
  const options = {
    xAxis: { ...computeAxis([0, validationRuns.at(-1).epoch], 1), label: "Epoch" },
    yAxis: { ...computeAxis(mrrValues, 0.01), label: "Held-out MRR" },
    description: validationRuns.map(describeRun).join("; "),
  };
  const bestRun = validationRuns.find(({ epoch }) => epoch === bestEpoch);
  const bestRunCaption = bestRun ? ` The ring marks its best epoch, ${bestEpoch}.` : "";
  return renderChartFigure(
    "Training",
    `The embedding alone, on a sample of the hold-out.${bestRunCaption}`,
    renderChart(options, ({ renderLine, renderMarker }) => [
      renderLine(validationRuns.map(getPoint), "series"),
      validationRuns.map((run) => renderMarker(getPoint(run), 3, describeRun(run))),
      bestRun && renderMarker(getPoint(bestRun), 7, describeRun(bestRun), "best-marker"),
    ]),
  );
}
