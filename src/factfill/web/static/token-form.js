// The form that asks for the bearer token after status 401.

import { hasToken, storeToken } from "./api.js";
import { createElement } from "./dom.js";
import { renderError } from "./feedback.js";
import { setPageTitle } from "./routes.js";

export function renderTokenForm() {
  setPageTitle("Token");
  const tokenInput = createElement("input", {
    id: "token",
    type: "password",
    required: "",
    autocomplete: "off",
    "data-autofocus": "",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    storeToken(tokenInput.value.trim());
    location.reload();
  };
  return createElement(
    "form",
    { class: "token-form panel", onsubmit },
    createElement("h1", {}, "This server needs its token"),
    createElement(
      "p",
      { class: "muted" },
      "It ends the address that factfill serve printed when it last started.",
    ),
    hasToken() && renderError(new Error("that token is wrong, or the server now has another.")),
    createElement("label", { for: tokenInput.id }, "Token"),
    tokenInput,
    createElement("button", { class: "primary" }, "Unlock"),
  );
}
