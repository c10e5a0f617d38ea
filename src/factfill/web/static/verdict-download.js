// The control that downloads every verdict as a file.

import { getBlob } from "./api.js";
import { createElement } from "./dom.js";
import { showToast } from "./feedback.js";

const OBJECT_URL_LIFETIME_MS = 60_000;
const FORMAT_NAMES = {
  csv: "CSV",
  xlsx: "Excel",
  jsonl: "JSON Lines",
  parquet: "Parquet",
  nt: "N-Triples",
};

export function renderDownloadControl() {
  const formatSelect = createElement(
    "select",
    { "aria-label": "Format" },
    Object.entries(FORMAT_NAMES).map(([value, name]) => new Option(name, value)),
  );
  const downloadButton = createElement(
    "button",
    { type: "button", class: "primary", onclick: () => downloadLabels(formatSelect.value) },
    "Download",
  );
  return createElement("div", { class: "download" }, formatSelect, downloadButton);
}

/** Uses fetch, because a plain link cannot send the Authorization header. */
async function downloadLabels(format) {
  try {
    const href = URL.createObjectURL(await getBlob("verdicts/file", { format }));
    createElement("a", { href, download: `verdicts.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MS);
  } catch (error) {
    showToast(`Not downloaded: ${error.message}`, { kind: "error" });
  }
}
