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
  const reply = await response.json().catch(() => ({ message: "This page has expired. Reload it." }));
  if (!response.ok) throw new Error(reply.message);
  return reply;
}

// Posts a form, and says how that went in its status element.
export async function submit(url, form) {
  const reply = await post(url, new FormData(form)).catch((error) => error);
  form.querySelector("[role=status]").textContent = reply.message;
}
