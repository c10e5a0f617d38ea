// Single-key shortcuts. They are ignored in text fields and dialogs, and can be disabled.

const IGNORED_TARGETS = "input:not([type=checkbox]), textarea, select, dialog *";

export const areShortcutsEnabled = () => localStorage.getItem("keys") !== "off";
export const setShortcutsEnabled = (isEnabled) =>
  localStorage.setItem("keys", isEnabled ? "on" : "off");

/** Only `repeatableKeys` auto-repeat, so that a held key cannot label unseen triples. */
export function bindShortcuts(handlers, { signal, repeatableKeys = [] } = {}) {
  const handleKeydown = (event) => {
    const key = event.key?.toLowerCase();
    if (!Object.hasOwn(handlers, key) || event.ctrlKey || event.metaKey || event.altKey) return;
    if (!areShortcutsEnabled() || event.target.matches(IGNORED_TARGETS)) return;
    event.preventDefault();
    if (!event.repeat || repeatableKeys.includes(key)) handlers[key]();
  };
  document.addEventListener("keydown", handleKeydown, { signal });
}
