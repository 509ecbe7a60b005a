// The kiosk's greeting, and keeping its screen on.

const INVITATION = ["Please look at the camera", ""];
// A member is often unknown for the first frames, while they come closer.
const PATIENCE_MS = 2000;

const listed = (faces) => faces.map((face) => face.name ?? face.person.name).join(" and ");

// Whoever must not pass comes first, so that a welcome for a companion is not taken for theirs.
function greetingFor(faces, unknownSince) {
  const having = (outcome) => faces.filter((face) => face.outcome === outcome);
  const doubtful = faces.filter((face) => face.warnings.length);
  if (doubtful.length) return [`${listed(doubtful)}? Not sure: please ask the staff`, "doubtful"];
  if (having("expired").length) return [`${listed(having("expired"))}, your access has expired. Please renew it with the staff`, "doubtful"];
  if (having("not_allowed").length) return [`${listed(having("not_allowed"))}, you do not have access here. Please ask the staff`, "refused"];
  if (having("named").length) return [`Welcome, ${listed(having("named"))}`, "known"];
  if (!faces.length || Date.now() - unknownSince < PATIENCE_MS) return INVITATION;
  if (having("not_live").length) return ["That looks like a photo or a screen. Please ask the staff", "refused"];
  if (having("too_small").length) return ["Please come closer", ""];
  return ["Sorry, we do not recognise you. Please ask the staff", "stranger"];
}

const greeting = document.getElementById("greeting");
let unknownSince = Date.now();
const view = new LiveView(document, (faces) => {
  if (!faces?.length || faces.some((face) => face.name !== null || face.person)) unknownSince = Date.now();
  const [text, tone] = faces ? greetingFor(faces, unknownSince) : ["Out of order for the moment. Please ask the staff", ""];
  if (greeting.textContent !== text) Object.assign(greeting, { textContent: text, className: tone });
});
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
