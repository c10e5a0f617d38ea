// Inline components that display a triple, its score and its label.

import { createElement, createSvgElement, insertWordBreaks } from "./dom.js";
import { formatPercent, formatRelation, getEntity } from "./format.js";
import { buildRoute } from "./routes.js";

const LABEL_ICON_PATHS = { true: "M3 8.5l3.2 3.2L13 4.5", false: "M4 4l8 8M12 4l-8 8" };

export const renderLabelIcon = (label) =>
  createSvgElement(
    "svg",
    { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" },
    createSvgElement("path", { d: LABEL_ICON_PATHS[label] }),
  );

/** `label` is true, false or null. Returns false for null. */
export const renderLabelBadge = (label, text = label ? "True" : "False") =>
  label !== null &&
  createElement(
    "span",
    { class: `badge ${label}` },
    renderLabelIcon(label),
    createElement("span", {}, text),
  );

/** The text equals `formatEntity(entity)`, with the short id in a lighter style. */
export const renderEntityName = ({ id, name, short_id: shortId }) => [
  name ?? shortId ?? id,
  name && shortId && createElement("span", { class: "short-id" }, ` (${shortId})`),
];

export const renderEntityLink = (entity, className) =>
  createElement(
    "a",
    {
      class: className,
      href: buildRoute("explore", { entity: entity.id }),
      title: entity.id,
      dir: "auto",
    },
    renderEntityName(entity),
  );

export function renderTriple(row, { hasLinks = true } = {}) {
  const renderEntity = (side) =>
    hasLinks
      ? renderEntityLink(getEntity(row, side), side)
      : createElement("bdi", { class: side }, renderEntityName(getEntity(row, side)));
  const relation = createElement(
    "bdi",
    { class: "relation", title: row.relation },
    insertWordBreaks(formatRelation(row)),
  );
  return createElement(
    "span",
    { class: "triple" },
    renderEntity("head"),
    " ",
    relation,
    " ",
    renderEntity("tail"),
  );
}

/** Renders `text` above a bar whose length is `score`, from 0 to 1. */
export function renderScoreBar(score, text = score === null ? "–" : formatPercent(score)) {
  const element = createElement("span", { class: "score-bar" }, text);
  element.style.setProperty("--score", Math.max(0, score ?? 0));
  return element;
}
