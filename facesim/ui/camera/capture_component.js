// The guided capture. The server says which frames are good; they stay in the browser until all are taken.

function showCapturing(camera, isCapturing) {
  camera.find(".start").hidden = isCapturing;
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
      prompt.textContent = `${step + 1} of ${steps}: ${text}`;
      camera.draw(box ? [{ key: 0, box, label: frames.length ? `${frames.length} taken` : "", tone: "known" }] : []);
      if (step < steps) return;
      endCapture(camera);
      onDone(frames);
    },
  });
}

export default function ({ parentElement, setTriggerValue }) {
  if (!parentElement.camera) showCapturing((parentElement.camera = new Camera(parentElement)), false);
  const camera = parentElement.camera;
  camera.find(".start").onclick = () => startCapture(camera, (frames) => setTriggerValue("frames", frames));
  camera.find(".cancel").onclick = () => endCapture(camera);
  return () => {
    camera.stop();
    delete parentElement.camera;
  };
}
