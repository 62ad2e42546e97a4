// The strip under the menu, for faults that belong to no field.

const banner = document.querySelector("#banner");

export function showBanner(message) {
  if (banner.textContent !== (message ?? "")) banner.textContent = message;
}

/** Run what a button does, ignoring further clicks meanwhile. It keeps the focus, unlike a disabled one. */
export async function whileBusy(button, action, report = (error) => showBanner(error.message)) {
  if (button.ariaBusy) return;
  button.ariaBusy = "true";
  showBanner(null);
  try {
    await action();
  } catch (error) {
    if (error.name !== "AbortError") report(error);
  } finally {
    button.ariaBusy = null;
  }
}
