// Putting battles on the page. The server renders all HTML; this only places it.

const start = document.getElementById("start");
const stage = document.getElementById("stage");
const holder = document.getElementById("battle");
const alertBox = document.getElementById("alert");
const ANNOUNCEMENTS = { streaming: "Both models are answering.", ready: "Both answers are ready for your vote." };

export const currentBattle = () => holder.firstElementChild;

export function showStart() {
  holder.replaceChildren();
  [start.hidden, stage.hidden] = [false, true];
  history.replaceState(null, "", document.getElementById("arena").dataset.url);
  scrollTo(0, 0);
  document.getElementById("prompt")?.focus();
}

export function showBattle(html) {
  const before = currentBattle();
  const swiped = [...holder.querySelectorAll(".answers")].map((answers) => answers.scrollLeft);
  const draft = holder.querySelector("textarea")?.value;
  const wasTyping = document.activeElement.matches("#battle textarea");
  holder.innerHTML = html;
  const battle = currentBattle();
  const { id, status, url } = battle.dataset;
  [start.hidden, stage.hidden] = [true, false];
  // So that a reload brings the battle back.
  history.replaceState(null, "", url);

  if (id !== before?.dataset.id) {
    scrollTo(0, 0);
    stage.querySelector("h1").focus({ preventScroll: true });
  } else {
    holder.querySelectorAll(".answers").forEach((answers, turn) => (answers.scrollLeft = swiped[turn] ?? 0));
    const box = holder.querySelector("textarea");
    if (status === before.dataset.status && box) box.value = draft ?? "";
    if (status === "streaming" && before.dataset.status === "ready") battle.querySelector("#streaming").scrollIntoView();
    if (wasTyping && box) box.focus({ preventScroll: true });
    else if (document.activeElement === document.body) battle.querySelector(".bar").focus({ preventScroll: true });
  }
  const news = battle.querySelector("#message, #outcome")?.textContent ?? ANNOUNCEMENTS[status];
  document.getElementById("announcer").textContent = news;
}

// Blocks that have settled are left alone, so that nothing jumps and a selection survives.
export function showText(patches) {
  for (const side of ["a", "b"]) {
    const prose = holder.querySelector(`#streaming [data-side=${side}] > .prose`);
    if (!prose) return;
    const { keep, blocks } = patches[side];
    while (prose.children.length > keep) prose.lastElementChild.remove();
    prose.insertAdjacentHTML("beforeend", blocks.join(""));
  }
}

export function showAlert(message) {
  alertBox.textContent = message;
  alertBox.hidden = !message;
}

export function swipeTo(button) {
  const answers = button.closest(".turn").querySelector(".answers");
  answers.scrollTo({ left: button.dataset.side * answers.scrollWidth, behavior: "smooth" });
}

// Marks which answer a phone shows. Scroll events do not bubble.
holder.addEventListener(
  "scroll",
  ({ target }) => {
    if (target.matches(".answers")) target.closest(".turn").classList.toggle("on-b", target.scrollLeft > target.clientWidth / 3);
  },
  { capture: true },
);
alertBox.addEventListener("click", () => showAlert(""));
