// The selected triple of a review queue, with its evidence and label buttons.

import { formatCurator } from "./curator.js";
import { createElement, setChildren } from "./dom.js";
import { formatEntity, formatRelation, formatTriple, getEntity } from "./format.js";
import { createSingleActionListeners, undoLastLabel } from "./labeling.js";
import { loadStoredTails } from "./stored-triples.js";
import { renderLabelBadge, renderLabelIcon, renderTriple } from "./triple.js";

/** A heading with more characters gets a smaller font. */
const LONG_HEADING_LENGTH = 80;

/** `onLabel` gets true or false. `onSkip` is called to leave a triple that has a label. */
export function createReviewCard(queueType, { onLabel, onSkip, onCommentDone }) {
  const renderButton = (className, key, action, ...content) =>
    createElement(
      "button",
      {
        type: "button",
        class: className,
        "aria-keyshortcuts": key,
        ...createSingleActionListeners(action),
      },
      content,
      createElement("kbd", { "aria-hidden": "true" }, key),
    );
  const labelButtons = Object.entries({ A: true, R: false }).map(([key, label]) =>
    renderButton(
      `label-button ${label}`,
      key,
      () => onLabel(label),
      renderLabelIcon(label),
      queueType.buttonTexts[label],
    ),
  );
  const body = createElement("div", { class: "body" });
  const labelNotice = createElement("div", { class: "label-notice", role: "status" });
  const commentInput = createElement("input", {
    type: "text",
    maxlength: 2000,
    autocomplete: "off",
    placeholder: "Comment (optional)",
    "aria-label": "Comment",
    "aria-keyshortcuts": "C",
    onkeydown: (event) =>
      ["Enter", "Escape"].includes(event.key) && !event.isComposing && onCommentDone(),
  });
  const footer = createElement(
    "footer",
    {},
    labelButtons,
    commentInput,
    renderButton("ghost", "U", undoLastLabel, "Undo"),
  );
  let abortController;

  function setContent(content, canLabel) {
    abortController?.abort();
    setChildren(body, content).scrollTop = 0;
    setChildren(labelNotice);
    commentInput.value = "";
    for (const control of [...labelButtons, commentInput]) control.disabled = !canLabel;
  }

  function showLabel({ judged_true: judgedTrue, curator, comment }) {
    setChildren(
      labelNotice,
      judgedTrue !== null && [
        renderLabelBadge(judgedTrue, `Judged ${judgedTrue}`),
        createElement("span", {}, `by ${formatCurator(curator)}`, comment && `: “${comment}”`),
        renderButton("ghost", "N", onSkip, "Next unjudged"),
      ],
    );
  }

  async function showRow(row) {
    const storedSection = createElement("section");
    setContent(
      [renderCardHeader(queueType, row), queueType.renderEvidence(row), storedSection],
      true,
    );
    showLabel(row);
    abortController = new AbortController();
    const storedTails = await loadStoredTails(row, abortController.signal).catch(() => false);
    const title = [
      "Already stored: ",
      createElement("bdi", {}, formatEntity(getEntity(row, "head"))),
      " ",
      createElement("bdi", {}, formatRelation(row)),
      " …",
    ];
    setChildren(storedSection, storedTails && [createElement("h3", {}, title), storedTails]);
  }

  return {
    element: createElement(
      "article",
      { class: "card panel", "aria-label": "The current fact" },
      body,
      labelNotice,
      footer,
    ),
    showRow,
    showLabel,
    getComment: () => commentInput.value.trim() || null,
    focusComment: () => commentInput.focus(),
    showMessage: (message) => setContent(message, false),
  };
}

function renderCardHeader(queueType, row) {
  const [metricValue, metricName] = queueType.formatMetric(row);
  const hasNames = ["head", "tail"].some(
    (side) => (row[`${side}_name`] ?? row[side]) !== row[side],
  );
  const badgeText = queueType.getBadgeText(row);
  return createElement(
    "header",
    {},
    createElement("p", { class: "prompt" }, queueType.prompt),
    createElement(
      "h2",
      { class: formatTriple(row).length > LONG_HEADING_LENGTH && "long" },
      renderTriple(row),
    ),
    createElement(
      "p",
      { class: "badges" },
      badgeText && createElement("span", { class: "badge" }, badgeText),
      hasNames && createElement("code", {}, `${row.head} → ${row.tail}`),
    ),
    createElement("p", { class: "metric" }, createElement("strong", {}, metricValue), metricName),
  );
}
