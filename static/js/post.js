const RETRY_DELAYS = [500, 1500, 4000];

// Resolves to the reply, or throws an Error to show. Everything that we post is safe to repeat.
export async function post(url, fields = {}) {
  const headers = {
    Accept: "application/json",
    "X-CSRFToken": document.querySelector("meta[name=csrf-token]").content,
  };
  const send = () => fetch(url, { method: "POST", headers, body: new URLSearchParams(fields) }).catch(() => null);
  let response = await send();
  for (const delay of RETRY_DELAYS) {
    if (response && response.status < 500) break;
    await new Promise((resolve) => setTimeout(resolve, delay));
    response = await send();
  }
  if (!response || response.status >= 500) throw new Error("The site does not answer. Try again in a moment.");
  const reply = await response.json().catch(() => null);
  if (!reply || !response.ok) throw new Error(reply?.message ?? "This page has expired. Reload it.");
  return reply;
}

// One at a time, or the retry of an earlier state could land after a later one.
let saving = Promise.resolve();

// Posts a form, and says how that went in its status element.
export function submit(url, form) {
  const status = form.querySelector("[role=status]");
  const latest = (saving = saving.then(async () => {
    const reply = await post(url, new FormData(form)).catch((error) => error);
    if (saving === latest) status.textContent = reply.message;
  }));
  status.textContent = "";
}

export const allSaved = () => saving;
