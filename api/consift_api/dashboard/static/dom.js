// Building and updating elements. Strings only ever become text, never markup.

export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

export const fromTemplate = (id) => document.importNode(document.getElementById(id).content, true);

/** Give `parent` these children, keeping the elements that it has, and with them focus and scroll. */
export function update(parent, ...children) {
  const wanted = present(children).map((child) =>
    child instanceof Node ? child : new Text(child),
  );
  const existing = [...parent.childNodes];
  existing.slice(wanted.length).forEach((node) => node.remove());
  wanted.forEach((node, at) => (existing[at] ? patch(existing[at], node) : parent.append(node)));
}

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  // A row with another key is another thing, and must not inherit a click or the focus.
  if (!old.tagName || old.tagName !== fresh.tagName || old.dataset.key !== fresh.dataset.key) {
    return old.replaceWith(fresh);
  }
  old.getAttributeNames().forEach((name) => fresh.hasAttribute(name) || old.removeAttribute(name));
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  update(old, ...fresh.childNodes);
}

const present = (children) => children.flat().filter((child) => child || child === 0);

/** Handle clicks on matching elements, including those that `update` adds later. */
export function onClick(root, selector, handle) {
  root.addEventListener("click", ({ target }) => {
    const element = target.closest(selector);
    if (element) handle(element);
  });
}

/** When a redraw removes or hides the focused element, the nearest thing around it takes the focus. */
export function keepFocus(root) {
  let path = [];
  root.addEventListener("focusin", (event) => (path = event.composedPath()));
  const rescue = () => {
    const isThere = (element) => element.checkVisibility?.();
    if (!path.length || isThere(path[0])) return;
    const heir = path.find(isThere);
    if (![document.body, path[0]].includes(document.activeElement) || !heir) return;
    if (heir.tabIndex < 0) heir.tabIndex = -1;
    heir.focus({ preventScroll: true });
  };
  const changes = { subtree: true, childList: true, attributeFilter: ["hidden"] };
  new MutationObserver(rescue).observe(root, changes);
}
