// Keeps what has been typed in a stack's form, without its secrets, for as long as the tab is open.

const key = () => "draft:" + document.body.dataset.user + location.pathname + location.search;

/** @param {(storage: Storage) => void} use */
function withStorage(use) {
  try {
    use(sessionStorage);
  } catch {
    // Storage is full or forbidden. The form still works; only a reload would lose it.
  }
}

/** @param {HTMLFormElement} form @param {URLSearchParams} fields */
export function saveDraft(form, fields) {
  const kept = new URLSearchParams(fields);
  form.querySelectorAll("[data-secret]").forEach((secret) => kept.delete(secret.getAttribute("name") ?? ""));
  withStorage((storage) => storage.setItem(key(), kept.toString()));
}

export function loadDraft() {
  /** @type {URLSearchParams | undefined} */
  let fields;
  withStorage((storage) => {
    const saved = storage.getItem(key());
    if (saved) fields = new URLSearchParams(saved);
  });
  return fields;
}

export function dropDraft() {
  withStorage((storage) => storage.removeItem(key()));
}
