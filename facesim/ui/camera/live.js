// Names that follow faces, and a list of who was just seen.

const SEEN_SHOWN = 8;

const REFUSALS = { expired: "expired", not_allowed: "not allowed here" };

function markOf(face) {
  const mark = { key: face.track, box: face.box };
  if (face.live === false) return { ...mark, label: "not live", tone: "spoof" };
  if (face.live === null) return { ...mark, label: "come closer", tone: "" };
  if (face.person || face.warnings.length) return { ...mark, label: labelOf(face), tone: "doubtful" };
  return { ...mark, label: face.name ?? "unknown", tone: face.name === null ? "" : "known" };
}

function labelOf({ name, person, outcome, warnings }) {
  return `${name ?? person.name}${warnings.length ? "?" : ""}${person ? `: ${REFUSALS[outcome]}` : ""}`;
}

class LiveView {
  // `onFaces` gets null while the camera or the server is in trouble.
  constructor(root, onFaces = () => {}) {
    this.onFaces = onFaces;
    this.seen = new Map();
    this.camera = new Camera(root, () => {
      root.querySelector(".warnings").textContent = "";
      onFaces(null);
    });
    this.camera.find(".seen").hidden = false;
  }

  // `name` is one of the gallery's cameras, or null.
  connectAs(name) {
    if (name === this.name) return;
    this.name = name;
    this.camera.hangUp();
    this.camera.stream(`/api/v1/live${name ? `?camera=${encodeURIComponent(name)}` : ""}`, 640, {
      onOpen: () => this.sendSettings(),
      onAnswer: ({ faces }) => {
        this.camera.draw(faces.map(markOf));
        faces.filter((face) => face.name !== null || face.person).forEach((face) => this.remember(face));
        this.warn(faces);
        this.onFaces(faces);
      },
    });
  }

  configure(settings) {
    this.settings = JSON.stringify(settings);
    this.sendSettings();
  }

  sendSettings() {
    if (this.settings && this.camera.socket?.readyState === WebSocket.OPEN) this.camera.socket.send(this.settings);
  }

  warn(faces) {
    const text = faces.flatMap((face) => face.warnings.map((warning) => `${face.name ?? face.person.name}: ${warning}`)).join("\n");
    const element = this.camera.find(".warnings");
    if (element.textContent !== text) element.textContent = text;
  }

  remember(face) {
    const { id } = face.person ?? face;
    if (!this.seen.has(id)) {
      const item = document.createElement("li");
      item.append(document.createElement("bdi"), document.createElement("time"));
      this.seen.set(id, item);
    }
    const item = this.seen.get(id);
    // Those who stay in view keep their places; one who comes back moves to the front.
    if (!(Date.now() - item.dataset.seenAt < 5000)) this.camera.find(".seen ul").prepend(item);
    item.dataset.seenAt = Date.now();
    item.firstChild.textContent = labelOf(face);
    item.lastChild.textContent = new Date().toLocaleTimeString();
    this.camera.find(".seen ul").children[SEEN_SHOWN]?.remove();
  }
}
