import { submit } from "./post.js";

for (const form of document.querySelectorAll("form.consent")) {
  form.addEventListener("change", () => submit(form.action, form));
}
