// The Review and Audit views: a queue, and a card for its selected triple.

import { getModelRevision, serverEvents } from "./api.js";
import { createElement, setChildren } from "./dom.js";
import { renderEmptyState, renderError, showToast } from "./feedback.js";
import { createFilterBar } from "./filters.js";
import { formatInteger } from "./format.js";
import { addLabelListener, markRowSeen, refreshRow } from "./label-cache.js";
import { setLabel } from "./labeling.js";
import { createReviewCard } from "./review-card.js";
import { ReviewQueue } from "./review-queue.js";
import { buildRoute } from "./routes.js";
import { bindShortcuts } from "./shortcuts.js";
import { renderLabelBadge, renderTriple } from "./triple.js";

const SELECTION_OFFSETS = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 10,
  PageUp: -10,
  Home: -Infinity,
  End: Infinity,
};

/** The latest queue of each type. Its id is in `history.state`, so Back restores its position. */
const savedQueues = new Map();

/** `queueType` is `PROPOSAL_QUEUE` or `AUDIT_QUEUE`. */
export function renderReviewView(queueType, initialFilters, signal) {
  let queue;
  let abortController;
  const card = createReviewCard(queueType, {
    onLabel: labelSelectedRow,
    onSkip: selectNextUnlabeled,
    onCommentDone: () => list.focus({ preventScroll: true }),
  });
  const counter = createElement("p", { class: "muted" });
  const list = createElement("ol", {
    role: "listbox",
    tabindex: 0,
    "aria-label": queueType.title,
    "data-autofocus": "",
    onscroll: () =>
      extendList((queue.rows.length * (list.scrollTop + list.clientHeight)) / list.scrollHeight),
    onkeydown: (event) => {
      if (!(event.key in SELECTION_OFFSETS)) return;
      event.preventDefault();
      moveSelection(SELECTION_OFFSETS[event.key]);
    },
  });
  const filterBar = createFilterBar(
    initialFilters,
    queueType.hasMirrorFilter,
    (filters, isCommitted) => {
      if (isCommitted) list.focus({ preventScroll: true });
      resetQueue(filters);
    },
  );

  function resetQueue(filters) {
    const newQueue = new ReviewQueue(queueType.endpoint, filters);
    savedQueues.set(queueType, newQueue);
    history.replaceState({ queueId: newQueue.id }, "", buildRoute(queueType.view, filters));
    showQueue(newQueue);
  }

  function showQueue(newQueue) {
    abortController?.abort();
    abortController = new AbortController();
    queue = newQueue;
    setChildren(list, queue.rows.map(refreshRow).map(renderItem));
    setChildren(counter);
    selectRow(queue.selectedIndex);
  }

  /** Appends the next page if `index` is near the end of the list. */
  async function extendList(index) {
    const { signal: requestSignal } = abortController;
    try {
      if (!(await queue.prefetchRows(index, requestSignal)) || requestSignal.aborted) return;
      const itemCount = list.children.length;
      list.append(...queue.rows.slice(itemCount).map((row, i) => renderItem(row, itemCount + i)));
      if (queue.selectedIndex < itemCount) showCounter();
      else selectRow(queue.filters.judged ? itemCount : queue.findUnlabeledIndex(itemCount));
    } catch (error) {
      if (requestSignal.aborted) return;
      if (queue.selectedRow) showToast(`No more rows: ${error.message}`, { kind: "error" });
      else card.showMessage(renderError(error));
    }
  }

  function showCounter() {
    if (queue.remainingCount !== null)
      setChildren(counter, `${formatInteger(queue.unlabeledCount)} to review`);
  }

  const renderItem = (row, index) =>
    createElement(
      "li",
      {
        id: `row-${index}`,
        role: "option",
        "aria-selected": `${index === queue.selectedIndex}`,
        "data-label": row.judged_true === null ? null : `${row.judged_true}`,
        onclick: () => {
          selectRow(index);
          card.element.scrollIntoView({ block: "nearest" });
        },
      },
      queueType.renderScore(row),
      renderTriple(row, { hasLinks: false }),
      renderLabelBadge(row.judged_true),
    );

  function selectRow(index) {
    queue.selectedIndex = index;
    const item = list.children[index];
    list.querySelector("[aria-selected=true]")?.setAttribute("aria-selected", "false");
    list.setAttribute("aria-activedescendant", item?.id ?? "");
    showCounter();
    if (item) {
      item.setAttribute("aria-selected", "true");
      scrollToItem(item, list);
      markRowSeen(queue.selectedRow);
      card.showRow(queue.selectedRow);
    } else if (queue.remainingCount === 0) {
      card.showMessage(
        renderEmptyState("Nothing left to review", "No unjudged fact fits these filters."),
      );
    } else {
      card.showMessage(
        createElement(
          "div",
          { class: "loading" },
          renderEmptyState("One moment", queueType.loadingText),
        ),
      );
    }
    extendList(index);
  }

  function moveSelection(offset) {
    if (queue.rows.length)
      selectRow(Math.max(0, Math.min(queue.rows.length - 1, queue.selectedIndex + offset)));
  }

  function selectNextUnlabeled() {
    selectRow(queue.findUnlabeledIndex(queue.selectedIndex + 1));
  }

  async function labelSelectedRow(label) {
    const row = queue.selectedRow;
    if (!row) return;
    const evidence = queueType.formatEvidence(row);
    const context = { origin: queueType.origin, comment: card.getComment(), evidence };
    const isSaved = await setLabel(row, label, context);
    if (isSaved && !signal.aborted && row === queue.selectedRow) selectNextUnlabeled();
  }

  // Another curator's label never moves the selection, which a key press may be about to label.
  addLabelListener(({ tripleKey, isUndo }) => {
    const index = queue.findRowIndex(tripleKey);
    if (index < 0) return isUndo && resetQueue(queue.filters); // the triple may rejoin this queue
    const row = refreshRow(queue.rows[index]);
    list.children[index].replaceWith(renderItem(row, index));
    if (isUndo) return selectRow(index);
    if (row === queue.selectedRow) card.showLabel(row);
    showCounter();
  }, signal);
  bindShortcuts(
    {
      a: () => labelSelectedRow(true),
      r: () => labelSelectedRow(false),
      j: () => moveSelection(1),
      k: () => moveSelection(-1),
      n: selectNextUnlabeled,
      c: card.focusComment,
      "/": filterBar.focus,
    },
    { signal, repeatableKeys: ["j", "k"] },
  );
  signal.addEventListener("abort", () => abortController.abort());
  const savedQueue = savedQueues.get(queueType);
  if (savedQueue?.rows.length && savedQueue.id === history.state?.queueId) {
    queueMicrotask(() => showQueue(savedQueue)); // scrolling needs the list in the document
    if (savedQueue.initialRevision !== getModelRevision())
      serverEvents.dispatchEvent(new Event("modelchange"));
  } else {
    resetQueue(initialFilters);
  }

  const header = createElement("header", {}, createElement("h1", {}, queueType.title), counter);
  const queuePanel = createElement(
    "section",
    { class: "queue panel" },
    header,
    filterBar.element,
    list,
  );
  return createElement("div", { class: "review" }, queuePanel, card.element);
}

/** Scrolls `list`, and never the page, until the item and its adjacent items are visible. */
function scrollToItem({ offsetTop: top, offsetHeight: height }, list) {
  const minScrollTop = top + 2 * height - list.clientHeight;
  list.scrollTop = Math.min(Math.max(list.scrollTop, minScrollTop), top - height);
}
