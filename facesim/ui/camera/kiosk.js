// The kiosk's greeting, and keeping its screen on. The page declares its `messages`.

const language = document.documentElement.lang;
// A member is often unknown for the first frames, while they come closer.
const PATIENCE_MS = 2000;
const TROUBLES = { NotAllowedError: "camera_blocked", NotReadableError: "camera_busy", Insecure: "insecure", Lost: "offline", not_found: "unknown_door" };
const TONES_OF_MESSAGES = {
  welcome: "known",
  only: "doubtful",
  expired: "doubtful",
  uncertain: "doubtful",
  not_allowed: "refused",
  not_live: "refused",
  unknown: "stranger",
};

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
  for (const refusal of ["expired", "not_allowed"]) if (having(refusal).length) return [refusal, having(refusal)];
  if (members.length) return [hasCompany(members, faces) ? "only" : "welcome", members];
  if (!faces.length || Date.now() - unknownSince < PATIENCE_MS) return ["invitation"];
  return [["uncertain", "not_live", "too_small"].find((outcome) => having(outcome).length) ?? "unknown"];
}

const greeting = document.getElementById("greeting");
function say(key, faces = []) {
  const names = new Intl.ListFormat(language).format(faces.map((face) => (face.person ?? face).name));
  const text = messages[key].replaceAll("{name}", () => names);
  if (greeting.textContent !== text) Object.assign(greeting, { textContent: text, className: TONES_OF_MESSAGES[key] ?? "" });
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

let unknownSince = Date.now();
const view = new LiveView(document, {
  kiosk: { language, word, reword },
  onStale: () => say("wait"),
  onFaces: (faces) => {
    if (!faces?.length || faces.some((face) => face.name !== null || face.person)) unknownSince = Date.now();
    say(...(faces ? greetingFor(faces, unknownSince) : ["out_of_order"]));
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
