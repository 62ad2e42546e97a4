// The access token, which is asked for when needed and kept for as long as the tab is open.

const KEY = "consift-token";
const dialog = document.querySelector("#token-dialog");
let asking = null;

export async function currentToken() {
  const needed = "needsToken" in document.body.dataset;
  return sessionStorage.getItem(KEY) ?? (needed ? askForToken() : null);
}

/** Several requests can fail with one token. Only the first has to ask for another. */
export async function replaceToken(refused) {
  if (sessionStorage.getItem(KEY) !== refused) return;
  sessionStorage.removeItem(KEY);
  dialog.querySelector(".error").hidden = refused === null;
  await askForToken();
}

export function signOut() {
  sessionStorage.clear(); // with the token goes all that was typed
  location.reload();
}

function askForToken() {
  const input = dialog.querySelector("input");
  return (asking ??= new Promise((resolve) => {
    dialog.onclose = () => {
      if (!input.value.trim()) return dialog.showModal();
      // A header holds bytes, and the server reads them as UTF-8.
      const token = String.fromCharCode(...new TextEncoder().encode(input.value.trim()));
      sessionStorage.setItem(KEY, token);
      input.value = "";
      asking = null;
      resolve(token);
    };
    dialog.showModal();
  }));
}
