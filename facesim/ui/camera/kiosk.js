// The kiosk's greeting, and keeping its screen on. The page declares its `messages`.

const language = document.documentElement.lang;
// After a longer time than this, an answer may well be about somebody who has gone.
const LONGEST_WAIT_MS = 8000;
const TROUBLES = { NotAllowedError: "camera_blocked", NotReadableError: "camera_busy", Insecure: "insecure", Lost: "offline", not_found: "unknown_door" };
const TONES_OF_MESSAGES = {
  welcome: "known",
  goodbye: "known",
  only: "doubtful",
  expired: "doubtful",
  uncertain: "doubtful",
  not_allowed: "refused",
  not_live: "refused",
  unknown: "stranger",
};

const greeter = new Greeter();
const greeting = document.getElementById("greeting");
function show() {
  const { key, names } = greeter.shown;
  const text = messages[key].replaceAll("{name}", () => new Intl.ListFormat(language).format(names));
  if (greeting.textContent !== text) Object.assign(greeting, { textContent: text, className: TONES_OF_MESSAGES[key] ?? "" });
}

let silence;
function interrupt(key) {
  clearTimeout(silence);
  greeter.interrupt(key);
  show();
}

// `delay` is how long the answer took. A slow server's verdict stands until its next answer is overdue.
function greet({ faces, direction }, delay) {
  if (delay > LONGEST_WAIT_MS) return interrupt("wait");
  greeter.take(faces, direction === "out", performance.now());
  show();
  clearTimeout(silence);
  silence = setTimeout(() => interrupt("wait"), Math.min(Math.max(2 * delay, STALE_MS), LONGEST_WAIT_MS));
}

function reword(latest) {
  messages = latest;
  document.querySelector(".retry").textContent = messages.retry;
  document.querySelector(".mirror-label").textContent = messages.mirror;
  document.querySelector("select").ariaLabel = messages.camera;
}
reword(messages);

// The server's own words may hold a path or a command, which are for the owner and not for a visitor.
function word({ code, message }, isOfTheCamera) {
  console.warn(message);
  return messages[TROUBLES[code] ?? (isOfTheCamera ? "no_camera" : "not_ready")];
}

const view = new LiveView(document, { language, word, reword, greet, onTrouble: () => interrupt("out_of_order") });
view.connectAs(new URLSearchParams(location.search).get("camera"));

let wakeLock;
async function stayAwake() {
  if (!wakeLock || wakeLock.released) wakeLock = await navigator.wakeLock?.request().catch(() => null);
}
document.addEventListener("visibilitychange", stayAwake);
// Safari grants the lock only after a tap.
document.addEventListener("click", stayAwake);
stayAwake();
document.querySelector(".stage").addEventListener("click", () => document.documentElement.requestFullscreen?.());
