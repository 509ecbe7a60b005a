// The browser's own video, and a socket that gets one frame of it at a time.

const CAMERA_TROUBLE = {
  NotAllowedError: "The camera is blocked. Allow it for this site, from the icon beside the address, and try again.",
  NotFoundError: "No camera was found. Plug one in and try again, or upload a photo.",
  NotReadableError: "Another program is using the camera. It starts here as soon as that lets go.",
  Insecure: "Browsers allow a camera only over HTTPS or on localhost. Open this page with https://, or on the machine that runs facesim.",
  Ended: "The camera stopped. Check its cable. It starts again by itself.",
};
const LOST = { code: "Lost", message: "The connection to facesim was lost. Reconnecting… If this lasts, check that it is running, and reload." };
const troubleOf = (code, detail) => ({ code, message: CAMERA_TROUBLE[code] ?? `The camera cannot start: ${detail}. Try again, or upload a photo.` });
const ANSWER_TIMEOUT_MS = 15000;
// After this long, somebody else may be standing where the answer's face was.
const STALE_MS = 1500;
const FRAME_TIMEOUT_MS = 6000;
const RETRY_MS = 3000;

class Camera {
  // A trouble has a `code` and a `message`. `word` says what to show of one.
  constructor(root, onTrouble = () => {}, word = ({ message }) => message) {
    Object.assign(this, { onTrouble, word });
    this.find = (selector) => root.querySelector(selector);
    this.video = this.find("video");
    this.boxes = new Map();
    this.troubles = {};
    this.stopped = false;
    this.find("select").onchange = ({ target }) => {
      localStorage.setItem("facesim.camera", target.value);
      this.open();
    };
    this.find(".retry").onclick = () => this.open();
    this.find(".mirror").onchange = () => this.applyMirror();
    this.video.onresize = () => this.find(".stage").style.setProperty("--shape", this.video.videoWidth / this.video.videoHeight);
    navigator.mediaDevices?.addEventListener("devicechange", () => this.stopped || (this.isStandIn && this.open()));
    this.applyMirror();
    this.open();
  }

  applyMirror() {
    this.find(".stage").classList.toggle("mirrored", this.find(".mirror").checked);
  }

  async open(anyCamera = false) {
    clearTimeout(this.retry);
    this.release();
    if (!navigator.mediaDevices) return this.complain("camera", troubleOf("Insecure"));
    const attempt = (this.attempt = Symbol());
    const chosen = anyCamera ? null : localStorage.getItem("facesim.camera");
    try {
      const which = chosen ? { deviceId: { exact: chosen } } : { facingMode: "user" };
      const stream = await navigator.mediaDevices.getUserMedia({ video: { width: { ideal: 1280 }, ...which } });
      if (this.stopped || attempt !== this.attempt) return stream.getTracks().forEach((track) => track.stop());
      const [track] = stream.getVideoTracks();
      this.video.srcObject = stream;
      this.isStandIn = anyCamera;
      track.onended = () => this.fail(troubleOf("Ended"));
      this.expectFrames(attempt);
      this.complain("camera", null);
      const cameras = (await navigator.mediaDevices.enumerateDevices()).filter(({ kind }) => kind === "videoinput");
      const options = cameras.map(({ label, deviceId }, index) => new Option(label || `Camera ${index + 1}`, deviceId));
      this.find("select").replaceChildren(...options);
      this.find("select").value = track.getSettings().deviceId;
    } catch (error) {
      if (this.stopped || attempt !== this.attempt) return;
      // A camera that is only busy is waited for. Another stands in for one that is gone, and the choice is kept.
      if (chosen && ["OverconstrainedError", "NotFoundError"].includes(error.name)) return this.open(true);
      const trouble = troubleOf(error.name, error.message);
      // Asking again for a permission that was refused would only nag.
      if (error.name === "NotAllowedError") this.complain("camera", trouble);
      else this.fail(trouble);
    }
  }

  fail(trouble) {
    this.attempt = null;
    this.complain("camera", trouble);
    clearTimeout(this.retry);
    this.retry = setTimeout(() => this.stopped || this.open(), RETRY_MS);
  }

  // A camera can freeze without its track ending. A hidden page gets no frames, which is no fault.
  expectFrames(attempt) {
    let timer;
    const wait = () => {
      clearTimeout(timer);
      if (this.stopped || attempt !== this.attempt) return;
      const frozen = () => (document.hidden || attempt !== this.attempt ? wait() : this.fail(troubleOf("Ended")));
      timer = setTimeout(frozen, FRAME_TIMEOUT_MS);
    };
    const onFrame = () => {
      wait();
      if (attempt === this.attempt) this.video.requestVideoFrameCallback(onFrame);
    };
    onFrame();
  }

  release() {
    this.video.srcObject?.getTracks().forEach((track) => track.stop());
  }

  stop() {
    this.stopped = true;
    this.attempt = null;
    this.hangUp();
    this.release();
  }

  complain(source, trouble) {
    this.troubles[source] = trouble;
    const shown = this.troubles.camera ?? this.troubles.server;
    this.find(".trouble").hidden = !shown;
    this.find(".trouble p").textContent = shown ? this.word(shown, shown === this.troubles.camera) : "";
    this.find(".retry").hidden = !this.troubles.camera;
    this.find("select").hidden = Boolean(this.troubles.camera);
    if (!shown) return;
    this.draw([]);
    this.onTrouble();
  }

  // The next frame is sent only when the last is answered, so the server is never behind.
  stream(path, longSide, { onOpen = () => {}, onNews = () => {}, onAnswer, onStale }) {
    const socket = (this.socket = new WebSocket(`${location.origin.replace("http", "ws")}${path}`));
    const canvas = document.createElement("canvas");
    let frame, watchdog, staleness, sentAt;
    const redial = (trouble) => {
      clearTimeout(watchdog);
      clearTimeout(staleness);
      if (this.socket !== socket) return;
      this.hangUp();
      this.complain("server", trouble);
      this.redial = setTimeout(() => this.stream(path, longSide, { onOpen, onNews, onAnswer, onStale }), 1000);
    };
    const send = async () => {
      await new Promise((resolve) => this.video.requestVideoFrameCallback(resolve));
      const zoom = Math.min(1, longSide / Math.max(this.video.videoWidth, this.video.videoHeight));
      canvas.width = this.video.videoWidth * zoom;
      canvas.height = this.video.videoHeight * zoom;
      canvas.getContext("2d").drawImage(this.video, 0, 0, canvas.width, canvas.height);
      // toBlob waits for the page to be idle, which on a busy one can take a second.
      frame = canvas.toDataURL("image/jpeg", 0.88);
      if (this.socket !== socket) return;
      this.frameSize = [canvas.width, canvas.height];
      socket.send(Uint8Array.from(atob(frame.split(",")[1]), (letter) => letter.charCodeAt(0)));
      watchdog = setTimeout(() => redial(LOST), ANSWER_TIMEOUT_MS);
      sentAt = performance.now();
      staleness = setTimeout(() => this.socket === socket && onStale?.(), STALE_MS);
    };
    socket.onopen = () => {
      onOpen();
      send();
    };
    socket.onmessage = ({ data }) => {
      const answer = JSON.parse(data);
      clearTimeout(watchdog);
      clearTimeout(staleness);
      // An error may answer the settings and not a frame, so the exchange starts afresh.
      if (answer.error) return redial(answer.error);
      this.complain("server", null);
      const delay = performance.now() - sentAt;
      onNews(answer, delay);
      if (onStale && delay > STALE_MS) onStale();
      else if (!this.troubles.camera) onAnswer(answer, frame);
      send();
    };
    socket.onclose = async () => {
      if (this.socket !== socket) return;
      redial(LOST);
      // A socket does not say why it was refused. If the token has changed, a reload leads to the sign-in.
      const page = await fetch(location.href, { method: "HEAD" }).catch(() => null);
      if (page?.status === 401) location.reload();
    };
  }

  hangUp() {
    const socket = this.socket;
    this.socket = null;
    clearTimeout(this.redial);
    if (socket) socket.onmessage = null;
    socket?.close();
  }

  // Each mark has a key, a box in the sent frame's pixels, a label and a tone.
  draw(marks) {
    for (const [key, element] of this.boxes) {
      if (!marks.some((mark) => mark.key === key)) {
        element.remove();
        this.boxes.delete(key);
      }
    }
    for (const { key, box, label, tone } of marks) {
      if (!this.boxes.has(key)) {
        const element = this.find(".boxes").appendChild(document.createElement("div"));
        element.appendChild(document.createElement("bdi")).className = "label";
        this.boxes.set(key, element);
      }
      const element = this.boxes.get(key);
      const [x1, y1, x2, y2] = box.map((edge, index) => (100 * edge) / this.frameSize[index % 2]);
      // Only the video is flipped. Boxes are moved instead, so that their labels stay readable.
      const left = this.find(".mirror").checked ? 100 - x2 : x1;
      const side = left < 10 ? "leftmost" : left + x2 - x1 > 90 ? "rightmost" : "";
      Object.assign(element.style, { left: `${left}%`, top: `${y1}%`, width: `${x2 - x1}%`, height: `${y2 - y1}%` });
      element.className = `box ${tone} ${side} ${y1 < 9 ? "high" : ""}`;
      element.firstChild.textContent = label;
    }
  }
}
