// The guided capture. The server says which frames are good; they stay in the browser until all are taken.

function wordTrouble({ code, message }, isOfTheCamera) {
  if (code === "NotFoundError") return "No webcam was found. To enroll without one, choose “Photos” above.";
  return isOfTheCamera ? `${message} To enroll without a webcam, choose “Photos” above.` : message;
}

// A capture cannot be started while the camera has no picture.
function showCapturing(camera, isCapturing) {
  camera.find(".start").hidden = isCapturing || Boolean(camera.troubles.camera);
  camera.find(".cancel").hidden = !isCapturing;
}

function endCapture(camera) {
  camera.hangUp();
  camera.complain("server", null);
  camera.draw([]);
  camera.find(".prompt").hidden = true;
  showCapturing(camera, false);
}

function startCapture(camera, onDone) {
  const prompt = camera.find(".prompt");
  let frames = [];
  showCapturing(camera, true);
  camera.stream("/capture", 960, {
    onOpen: () => (frames = []),
    onAnswer: ({ prompt: text, step, steps, box, take }, frame) => {
      if (take) frames.push(frame);
      prompt.hidden = false;
      prompt.textContent = `Step ${step + 1} of ${steps}: ${text}`;
      camera.draw(box ? [{ key: 0, box, label: frames.length ? `${frames.length} taken` : "", tone: "known" }] : []);
      if (step < steps) return;
      endCapture(camera);
      onDone(frames);
    },
  });
}

function openCamera(root) {
  const camera = new Camera(root, () => {}, wordTrouble);
  const showButtons = () => showCapturing(camera, !camera.find(".cancel").hidden);
  camera.onTrouble = showButtons;
  camera.video.addEventListener("playing", showButtons);
  showButtons();
  return camera;
}

export default function ({ parentElement, setTriggerValue }) {
  parentElement.camera ??= openCamera(parentElement);
  const camera = parentElement.camera;
  camera.find(".start").onclick = () => startCapture(camera, (frames) => setTriggerValue("frames", frames));
  camera.find(".cancel").onclick = () => endCapture(camera);
  return () => {
    camera.stop();
    delete parentElement.camera;
  };
}
