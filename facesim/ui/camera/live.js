// Names that follow faces, and a list of who was just seen.

const SEEN_SHOWN = 8;

const WORDS = {
  expired: "expired",
  not_allowed: "not allowed here",
  not_live: "not live",
  too_small: "come closer",
  unknown: "unknown",
  uncertain: "uncertain",
};
const TONES = { named: "known", not_live: "spoof", expired: "doubtful", not_allowed: "doubtful", uncertain: "doubtful" };

function labelOf({ name, person, outcome }) {
  if (!person) return name ?? WORDS[outcome];
  return outcome === "uncertain" ? `uncertain: may be ${person.name}` : `${person.name}: ${WORDS[outcome]}`;
}

const markOf = (face) => ({ key: face.track, box: face.box, label: labelOf(face), tone: TONES[face.outcome] ?? "" });

class LiveView {
  // A `kiosk` has a `language` and words for a trouble. It takes new messages, each answer, and news of a trouble.
  constructor(root, kiosk) {
    this.kiosk = kiosk;
    this.seen = new Map();
    const onTrouble = () => {
      root.querySelector(".warnings").textContent = "";
      root.querySelector(".why").hidden = true;
      kiosk?.onTrouble();
    };
    this.camera = new Camera(root, onTrouble, kiosk?.word);
    this.camera.find(".seen").hidden = false;
  }

  // `name` is one of the gallery's cameras, or null.
  connectAs(name) {
    if (name === this.name) return;
    this.name = name;
    this.camera.hangUp();
    const query = new URLSearchParams({ ...(name && { camera: name }), ...(this.kiosk && { kiosk: "", lang: this.kiosk.language }) });
    this.camera.stream(`/api/v1/live?${query}`, 640, {
      onOpen: () => this.sendSettings(),
      onNews: (answer, delay) => {
        if (answer.explained?.picture !== undefined) this.showPicture(answer.explained.picture);
        if (answer.messages) this.kiosk.reword(answer.messages);
        if (!this.camera.troubles.camera) this.kiosk?.greet(answer, delay);
      },
      onAnswer: ({ faces, warnings = [], explained }) => {
        // The kiosk's greeting says all that a visitor needs, in their language.
        if (this.kiosk) return this.camera.draw(faces.map((face) => ({ ...markOf(face), label: (face.person ?? face).name ?? "" })));
        this.camera.draw(faces.map(markOf));
        faces.filter((face) => face.name !== null || face.person).forEach((face) => this.remember(face));
        this.warn(faces, warnings);
        this.explain(faces, explained);
      },
      onStale: () => {
        this.camera.draw([]);
        this.warn([], []);
        this.explain([]);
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

  warn(faces, ofTheSession) {
    const text = [...new Set([...ofTheSession, ...faces.flatMap((face) => face.warnings)])].join("\n").replaceAll("`", "");
    const element = this.camera.find(".warnings");
    if (element.textContent !== text) element.textContent = text;
  }

  // The enrolled face comes only when the closest person changes.
  showPicture(base64) {
    const picture = this.camera.find(".who img");
    picture.hidden = !base64;
    if (base64) picture.src = `data:image/png;base64,${base64}`;
  }

  explain(faces, explained) {
    this.camera.find(".why").hidden = !explained;
    if (!explained) return;
    const face = faces.find(({ track }) => track === explained.track);
    const isKnown = face.name !== null || face.person;
    const isBelow = face.score < face.threshold;
    let remark = faces.length > 1 ? "This is the largest face in view." : "";
    if (face.name !== null && isBelow) remark = "The name is kept from earlier frames of this face.";
    if (!isKnown && !isBelow) remark = "A name needs several frames in a row.";
    this.camera.find(".who bdi").textContent = isKnown ? labelOf(face) : `Unknown. Closest: ${explained.closest}`;
    this.camera.find(".who small").textContent = remark;
    drawScore(this.camera.find(".why .chart"), explained.chart);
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

  async forgetTheErased() {
    for (const [id, item] of this.seen) {
      const answer = item.isConnected && (await fetch(`/api/v1/people/${id}`).catch(() => null));
      if (answer?.status === 404) item.remove();
      if (!item.isConnected) this.seen.delete(id);
    }
  }
}
