// What the browser keeps. Sites on one host share its storage, so each files its own apart.
// Where storage is denied, as an embedding page may do, the tab's history stands in for it.

const SITE = document.body.dataset.site;

export function recall(key, site = SITE) {
  try {
    return localStorage.getItem(site ? `${site} ${key}` : key) ?? history.state?.[key];
  } catch {
    return history.state?.[key];
  }
}

export function forgetAll(prefix) {
  try {
    for (const key of Object.keys(localStorage)) if (key.startsWith(`${SITE} ${prefix}`)) localStorage.removeItem(key);
  } catch {
    for (const key of Object.keys(history.state ?? {})) if (key.startsWith(prefix)) remember(key, null);
  }
}

/** A value of `null` is forgotten. */
export function remember(key, value) {
  try {
    if (value === null) localStorage.removeItem(`${SITE} ${key}`);
    else localStorage.setItem(`${SITE} ${key}`, value);
  } catch {
    history.replaceState({ ...history.state, [key]: value }, "");
  }
}
