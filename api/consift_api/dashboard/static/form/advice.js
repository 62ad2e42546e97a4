// The server's messages name spec keys and their values. Here the user sees fields and options.

const newJobForm = document.querySelector("#new-job-page").content.querySelector("form");
const specKeys = newJobForm.dataset.specKeys.split(" ");

const FURTHER = " (in “Further settings”)";
const quoted = (text) => `“${text.trim()}”`;

/** The fields are those of `form`, and then those of the New job form. */
export function inFormWords(message, form = newJobForm) {
  const all = (selector) =>
    [form, newJobForm].flatMap((root) => [...root.querySelectorAll(selector)]);
  const field = (key) => all("[data-label]").find(({ dataset }) => dataset.field === key);
  const optionIn = (options, value) => {
    const option = options.find((known) => known.value === value);
    return option && quoted(option.closest("option, label").textContent);
  };
  let lastKey = null;

  function tick(whole, verb, key, value) {
    const box = field(key ?? lastKey)?.querySelector("[type=checkbox]");
    if (!box || (box.dataset.flag ?? "true") !== value) return whole;
    return `${verb === "Set" ? "Tick" : "tick"} ${quoted(box.closest("label").textContent)}`;
  }

  function name(whole, key, link, value) {
    const named = field(key);
    if (!named) {
      const option = optionIn(all("option, [type=radio]"), key);
      const isFurther = !option && specKeys.includes(key.split(".")[0]);
      return (option ?? quoted(key)) + whole.slice(key.length + 2) + (isFurther ? FURTHER : "");
    }
    const option =
      value && optionIn([...named.querySelectorAll("option")], value.replaceAll('"', ""));
    return quoted(named.dataset.label) + (value ? link + (option ?? value) : "");
  }

  return message
    .replace(/^(spec|request|design|plan)([.[][^:]*)?: /, "")
    .replace(/`ignore` it/g, "list it under `ignore`")
    .replace(/`([\w.]+)`|([Ss]et) (?:it|`([\w.]+)`) to (true|false)/g, (whole, key, ...rest) => {
      if (!key) return tick(whole, ...rest);
      lastKey = key;
      return whole;
    })
    .replace(/`([\w.]+)`(?:( to | )("\w+"|\d+\b))?/g, name)
    .replace(/`([^`]+)`/g, (_, text) => quoted(text));
}

/** Reword the advice in HTML that the server has rendered. */
export function rewordAdvice(root, form) {
  for (const advice of root.querySelectorAll("[data-advice]")) {
    advice.textContent = inFormWords(advice.textContent, form);
  }
}
