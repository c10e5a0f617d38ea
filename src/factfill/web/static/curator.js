// This browser's curator name, which is recorded with each label.

const STORAGE_KEY = "curator";

const generateName = () => `curator-${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`;

export function getCurator() {
  if (!localStorage.getItem(STORAGE_KEY)) localStorage.setItem(STORAGE_KEY, generateName());
  return localStorage.getItem(STORAGE_KEY);
}

/** Keeps `input` equal to the stored name, in every tab. A blank name is ignored. */
export function bindCuratorInput(input) {
  const showName = () => (input.value = getCurator());
  input.addEventListener("input", () => {
    if (input.value.trim()) localStorage.setItem(STORAGE_KEY, input.value.trim());
  });
  input.addEventListener("change", showName);
  addEventListener("storage", showName);
  showName();
}

export const formatCurator = (curator) =>
  curator === getCurator() ? "you" : (curator ?? "an unnamed curator");
