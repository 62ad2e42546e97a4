// Light or dark. The system decides, until the user presses the button.

const KEY = "consift-scheme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const systemScheme = () => (systemIsDark.matches ? "dark" : "light");

export function connectScheme(button) {
  const current = () => localStorage.getItem(KEY) ?? systemScheme();

  function apply() {
    document.documentElement.style.colorScheme = current();
    button.ariaPressed = current() === "dark";
  }

  button.addEventListener("click", () => {
    const wanted = current() === "dark" ? "light" : "dark";
    if (wanted === systemScheme()) localStorage.removeItem(KEY);
    else localStorage.setItem(KEY, wanted);
    apply();
  });
  systemIsDark.addEventListener("change", apply);
  apply();
}
