// Names that follow faces, and a list of who was just seen.

const SEEN_SHOWN = 8;

function markOf(face) {
  const mark = { key: face.track, box: face.box };
  if (face.live === false) return { ...mark, label: "not live", tone: "spoof" };
  if (face.live === null) return { ...mark, label: "come closer", tone: "" };
  if (face.warnings.length) return { ...mark, label: `${face.name}?`, tone: "doubtful" };
  return { ...mark, label: face.name ?? "unknown", tone: face.name === null ? "" : "known" };
}

class LiveView {
  constructor(root, onFaces = () => {}) {
    this.camera = new Camera(root);
    this.seen = new Map();
    this.camera.find(".seen").hidden = false;
    this.camera.stream("/api/v1/live", 640, {
      onOpen: () => this.sendSettings(),
      onTrouble: () => {
        this.warn([]);
        onFaces([]);
      },
      onAnswer: ({ faces }) => {
        this.camera.draw(faces.map(markOf));
        faces.filter((face) => face.name !== null).forEach((face) => this.remember(face));
        this.warn(faces);
        onFaces(faces);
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
    const text = faces.flatMap((face) => face.warnings.map((warning) => `${face.name}: ${warning}`)).join("\n");
    const element = this.camera.find(".warnings");
    if (element.textContent !== text) element.textContent = text;
  }

  remember({ id, name, warnings }) {
    if (!this.seen.has(id)) {
      const item = document.createElement("li");
      item.append(document.createElement("bdi"), document.createElement("time"));
      this.seen.set(id, item);
    }
    const item = this.seen.get(id);
    // Those who stay in view keep their places; one who comes back moves to the front.
    if (!(Date.now() - item.dataset.seenAt < 5000)) this.camera.find(".seen ul").prepend(item);
    item.dataset.seenAt = Date.now();
    item.firstChild.textContent = warnings.length ? `${name}?` : name;
    item.lastChild.textContent = new Date().toLocaleTimeString();
    this.camera.find(".seen ul").children[SEEN_SHOWN]?.remove();
  }
}
