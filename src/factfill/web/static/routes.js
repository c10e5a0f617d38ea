// Hash routes of the form #/view?parameters, and the page's title.

import { buildQuery } from "./api.js";

export const buildRoute = (view, parameters = {}) =>
  `#/${view}?${buildQuery(parameters)}`.replace(/\?$/, "");

export function parseCurrentRoute() {
  const [, view, query] = location.hash.match(/^#\/(\w+)\??(.*)/) ?? [];
  return { view, parameters: Object.fromEntries(new URLSearchParams(query)) };
}

/** Mounts the view again if `route` is the current one, which retries a failed request. */
export function navigateTo(route) {
  if (location.hash === route) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.assign(route);
}

export function setPageTitle(...parts) {
  document.title = [...parts, "factfill"].join(" · ");
}
