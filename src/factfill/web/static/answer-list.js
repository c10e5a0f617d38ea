// The answers to a query of the Explore view, or the score of one triple.

import { getJson } from "./api.js";
import { createElement } from "./dom.js";
import { renderMoreButton } from "./feedback.js";
import { formatInteger, formatTriple } from "./format.js";
import { getTripleKey } from "./label-cache.js";
import { setPageTitle } from "./routes.js";
import { renderTripleList } from "./triple-list.js";
import { renderTriple } from "./triple.js";

export const SLOTS = ["head", "relation", "tail"];

const FIRST_PAGE_SIZE = 10;
const MAX_ANSWERS = 999;

/** Predicts the one empty slot, or scores the triple if no slot is empty. */
export async function loadAnswers({ head, relation, tail, known }, signal) {
  const triple = { head, relation, tail };
  const emptySlots = SLOTS.filter((slot) => !triple[slot]);
  if (emptySlots.length > 1)
    throw new Error("a question needs two of head, relation and tail, or all three.");
  const shownKeys = new Set();

  /** A label removes its answer and so shifts any offset. Each request starts from the top. */
  async function loadPage(count) {
    const answers = emptySlots.length
      ? await getJson("predict", { ...triple, known, top: count + 1 }, signal)
      : [await getJson("score", triple, signal)];
    const rows = answers.slice(0, count).filter((row) => !shownKeys.has(getTripleKey(row)));
    const isFirstPage = shownKeys.size === 0;
    for (const row of rows) shownKeys.add(getTripleKey(row));
    const loadNextPage = async () => (await loadPage(Math.min(2 * count, MAX_ANSWERS))).content;
    const footer =
      count < MAX_ANSWERS
        ? renderMoreButton("More answers", loadNextPage)
        : createElement(
            "p",
            { class: "more muted" },
            `These are the best ${formatInteger(count)}.`,
          );
    const list = renderTripleList(rows, { origin: "question", signal, expandsFirst: isFirstPage });
    return { rows, content: [list, answers.length > count && footer] };
  }

  const { rows, content } = await loadPage(FIRST_PAGE_SIZE);
  const question = { ...triple, ...rows[0] };
  for (const slot of emptySlots) Object.assign(question, { [slot]: "?", [`${slot}_name`]: null });
  setPageTitle(formatTriple(question), "Explore");
  const legend = [
    emptySlots.length > 0 &&
      "Sorted by share, the chance of being the answer if there is a new one. ",
    rows.some((row) => row.probability !== null)
      ? "On the left is the chance that the fact is true."
      : "This model has no probability to give here.",
  ];
  return [
    createElement(
      "header",
      { class: "page-header" },
      createElement("h1", {}, renderTriple(question, { hasLinks: false })),
      createElement("p", {}, rows.length ? legend : "No new answer fits."),
    ),
    rows.length > 0 && createElement("div", { class: "panel answers" }, content),
  ];
}
