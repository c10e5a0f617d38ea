// A table of metrics that is sortable by any column. The first column holds the row names.

import { createElement, setChildren } from "./dom.js";
import { formatInteger } from "./format.js";

export function renderSortableTable({ title, columns, rows }) {
  const decimalCounts = columns.map((name, i) => {
    if (name === "Facts" || name === "Rows") return 0;
    return rows.some((row) => row[i] >= 10) ? 1 : 3;
  });
  const formatCell = (value, decimalCount) => {
    if (typeof value === "number")
      return decimalCount ? value.toFixed(decimalCount) : formatInteger(value);
    return value === null ? "–" : value ? "Yes" : "No";
  };
  const renderRow = ([name, ...values]) =>
    createElement(
      "tr",
      {},
      createElement("th", { scope: "row" }, createElement("bdi", {}, name)),
      values.map((value, i) => createElement("td", {}, formatCell(value, decimalCounts[i + 1]))),
    );
  const body = createElement("tbody", {}, rows.map(renderRow));
  const headers = columns.map((name, i) =>
    createElement(
      "th",
      { scope: "col" },
      createElement("button", { type: "button", onclick: () => sortRows(i) }, name),
    ),
  );

  function sortRows(columnIndex) {
    const header = headers[columnIndex];
    const isDescending = header.ariaSort ? header.ariaSort === "ascending" : columnIndex > 0;
    const compareRows = columnIndex
      ? (left, right) => left[columnIndex] - right[columnIndex]
      : (left, right) => left[0].localeCompare(right[0]);
    for (const cell of headers) cell.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
    const sortedRows = rows.toSorted((left, right) =>
      isDescending ? compareRows(right, left) : compareRows(left, right),
    );
    setChildren(body, sortedRows.map(renderRow));
  }

  const table = createElement(
    "table",
    { class: "metric-table", "aria-label": title },
    createElement("thead", {}, createElement("tr", {}, headers)),
    body,
  );
  return createElement(
    "section",
    { class: "panel" },
    createElement("header", {}, createElement("h2", {}, title)),
    createElement("div", { class: "scroll-container" }, table),
  );
}
