// Element construction. A string child becomes a text node, so it is never parsed as markup.

const isRenderable = (value) => value !== null && value !== undefined && value !== false;

/** Replaces the children of `element`. Arrays are flattened; null and false are skipped. */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isRenderable));
  return element;
}

function initializeElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") element.addEventListener(name.replace(/^on/, ""), value);
    else if (isRenderable(value)) element.setAttribute(name, value);
  }
  return setChildren(element, children);
}

/** Allows a line break after each underscore and slash of `text`. */
export const insertWordBreaks = (text) =>
  text.split(/(?<=[_/])/).map((part) => [part, createElement("wbr")]);

/** An attribute whose value is a function, such as `onclick`, becomes an event listener. */
export const createElement = (tag, attributes, ...children) =>
  initializeElement(document.createElement(tag), attributes, children);

export const createSvgElement = (tag, attributes, ...children) =>
  initializeElement(
    document.createElementNS("http://www.w3.org/2000/svg", tag),
    attributes,
    children,
  );
