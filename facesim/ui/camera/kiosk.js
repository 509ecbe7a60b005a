// The kiosk's greeting, and keeping its screen on.

const INVITATION = ["Please look at the camera", ""];
// A member is often unknown for the first frames, while they come closer.
const PATIENCE_MS = 2000;

const listed = (faces) => faces.map((face) => face.name ?? face.person.name).join(" and ");

const width = ({ box }) => box[2] - box[0];

// A badge or a picture on the wall is nobody's companion, and neither is somebody far behind.
function hasCompany(members, faces) {
  const nearEnough = 0.5 * Math.max(...members.map(width));
  return faces.some((face) => face.outcome !== "named" && (face.outcome === "unknown" || width(face) >= nearEnough));
}

// Whoever must not pass comes first, so that a welcome for a companion is not taken for theirs.
function greetingFor(faces, unknownSince) {
  const having = (outcome) => faces.filter((face) => face.outcome === outcome);
  const members = having("named");
  if (having("expired").length) return [`${listed(having("expired"))}, your access has expired. Please renew it with the staff`, "doubtful"];
  if (having("not_allowed").length) return [`${listed(having("not_allowed"))}, you do not have access here. Please ask the staff`, "refused"];
  if (members.length && hasCompany(members, faces)) return [`Only ${listed(members)} was recognised. Everybody else: please ask the staff`, "doubtful"];
  if (members.length) return [`Welcome, ${listed(members)}`, "known"];
  if (!faces.length || Date.now() - unknownSince < PATIENCE_MS) return INVITATION;
  if (having("uncertain").length) return ["We are not sure that it is you. Face the camera in good light, or ask the staff", "doubtful"];
  if (having("not_live").length) return ["That looks like a photo or a screen. Please ask the staff", "refused"];
  if (having("too_small").length) return ["Please come closer", ""];
  return ["Sorry, we do not recognise you. Please ask the staff", "stranger"];
}

const greeting = document.getElementById("greeting");
function say([text, tone]) {
  if (greeting.textContent !== text) Object.assign(greeting, { textContent: text, className: tone });
}

let unknownSince = Date.now();
const view = new LiveView(document, {
  isKiosk: true,
  onStale: () => say(["One moment, please", ""]),
  onFaces: (faces) => {
    if (!faces?.length || faces.some((face) => face.name !== null || face.person)) unknownSince = Date.now();
    say(faces ? greetingFor(faces, unknownSince) : ["Out of order for the moment. Please ask the staff", ""]);
  },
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
