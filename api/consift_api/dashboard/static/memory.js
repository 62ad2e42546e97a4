// What a tab keeps through a reload. Closing the tab, or signing out, ends it.

export function recall(key) {
  return JSON.parse(sessionStorage.getItem(`consift ${key}`));
}

export function remember(key, value) {
  sessionStorage.setItem(`consift ${key}`, JSON.stringify(value));
}
