// What a voter's clicks and keys do on the battle page.

import { allSaved, post, submit } from "./post.js";
import { connect } from "./socket.js";
import { currentBattle, showAlert, showBattle, showStart, showText, swipeTo } from "./stage.js";

const page = document.getElementById("arena");
const promptBox = document.getElementById("prompt");
const RECONNECTING = "The connection is down. Trying again…";

// True from a request until its reply, so that a double click does one thing.
let busy = false;

const send = connect(`${page.dataset.url}socket/`, {
  onOpen() {
    if (document.getElementById("alert").textContent === RECONNECTING) showAlert("");
    const battle = currentBattle()?.dataset;
    if (["streaming", "ready"].includes(battle?.status)) send({ type: "watch", battle: battle.id });
  },
  onLost() {
    if (busy || currentBattle()?.dataset.status === "streaming") showAlert(RECONNECTING);
    busy = false;
  },
  onMessage(message) {
    if (message.type === "text") return showText(message);
    if (message.type === "error") showAlert(message.message);
    else if (left.has(message.id)) return;
    else {
      // Only now, so that a refusal or a lost connection loses nothing that was typed.
      if (promptBox) promptBox.value = "";
      showBattle(message.html);
    }
    busy = false;
  },
});

// Battles that the voter has voted on or skipped. A late frame must not bring one back.
const left = new Set();

function ask(message) {
  if (busy) return;
  const [length, limit] = [[...(message.prompt ?? "")].length, Number(page.dataset.maxCharacters)];
  if (length > limit) {
    return showAlert(`That prompt has ${length.toLocaleString("en")} characters. The limit is ${limit.toLocaleString("en")}.`);
  }
  busy = send(message);
  showAlert(busy ? "" : RECONNECTING);
}

async function end(path, fields, then) {
  if (busy) return;
  const battle = currentBattle();
  busy = true;
  showAlert("");
  const reply = await post(battle.dataset.url + path, fields).catch((error) => showAlert(error.message));
  busy = false;
  if (!reply) return;
  left.add(battle.dataset.id);
  then(reply, battle);
}

const actions = {
  next: () => ask({ type: "next" }),
  new: showStart,
  finish: () => allSaved().then(() => location.assign(page.dataset.url)),
  stop: () => send({ type: "stop", battle: currentBattle().dataset.id }) || showAlert(RECONNECTING),
  skip: () =>
    end("skip/", {}, (reply, battle) => {
      if (!("recorded" in battle.dataset)) showStart();
      else actions[reply.more ? "next" : "finish"]();
    }),
  retry: (button) => ask({ type: "start", prompt: button.dataset.prompt }),
  suggest(button) {
    promptBox.value = button.textContent;
    promptBox.form.requestSubmit();
  },
  show: swipeTo,
};

page.addEventListener("click", (event) => {
  // The second half of a double click would land on whatever has taken the button's place.
  if (event.detail > 1) return;
  const button = event.target.closest("button");
  if (button?.dataset.winner) end("vote/", { winner: button.dataset.winner }, (reply) => showBattle(reply.html));
  else actions[button?.dataset.action]?.(button);
});

page.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  const battle = currentBattle()?.dataset;
  if (form.dataset.sends === "feedback") submit(`${battle.url}feedback/`, form);
  else if (form.dataset.sends) ask({ type: form.dataset.sends, battle: battle?.id, prompt: form.prompt.value });
});

// So that going on to the next battle loses no reason or comment.
page.addEventListener("change", ({ target }) => {
  if (target.form?.dataset.sends === "feedback") target.form.requestSubmit();
});

// An on-screen keyboard has no Shift+Enter, so there Enter starts a new line.
const touchScreen = matchMedia("(hover: none) and (pointer: coarse)");

document.addEventListener("keydown", (event) => {
  // Safari ends a composition before it reports the Enter that ended it, and marks that key only by its code.
  if (event.isComposing || event.keyCode === 229 || event.repeat || event.altKey) return;
  const typing = event.target.closest("textarea");
  if (typing) {
    const sends = event.key === "Enter" && !event.shiftKey && !touchScreen.matches && typing.closest(".composer");
    if (sends) {
      event.preventDefault();
      typing.form.requestSubmit();
    }
    if (event.key === "Escape") typing.blur();
    return;
  }
  if (event.ctrlKey || event.metaKey) return;
  const visible = "section:not([hidden])";
  const key = CSS.escape(event.key.toLowerCase());
  const target = page.querySelector(event.key === "/" ? `${visible} .composer textarea` : `${visible} [data-key~="${key}"]`);
  if (!target) return;
  event.preventDefault();
  if (event.key === "/") target.focus();
  else target.click();
});

// While the arena has no models, show what the server is doing, and start when they come.
const waiting = document.getElementById("waiting");
if (waiting) {
  setInterval(async () => {
    if (currentBattle()) return;
    const state = await fetch(waiting.dataset.url).then((response) => response.json()).catch(() => null);
    if (state?.ready) location.reload();
    else if (state) Object.assign(document.getElementById("notice"), { textContent: state.notice, hidden: !state.notice });
  }, 1000);
}
