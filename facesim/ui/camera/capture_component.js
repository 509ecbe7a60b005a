// The guided capture. The server says which frames are good; they stay in the browser until all are taken.

function startCapture(camera, onDone) {
  const [button, prompt] = [camera.find(".start"), camera.find(".prompt")];
  let frames = [];
  button.disabled = true;
  camera.stream("/capture", 960, {
    onOpen: () => (frames = []),
    onAnswer: ({ prompt: text, step, steps, box, take }, frame) => {
      if (take) frames.push(frame);
      prompt.hidden = false;
      prompt.textContent = step < steps ? `${step + 1} of ${steps}: ${text}` : text;
      camera.draw(box ? [{ key: 0, box, label: frames.length ? `${frames.length} taken` : "", tone: "known" }] : []);
      if (step < steps) return;
      camera.hangUp();
      button.disabled = false;
      onDone(frames);
    },
  });
}

export default function ({ parentElement, setTriggerValue }) {
  const camera = (parentElement.camera ??= new Camera(parentElement));
  camera.find(".start").hidden = false;
  camera.find(".start").onclick = () => startCapture(camera, (frames) => setTriggerValue("frames", frames));
  return () => {
    camera.stop();
    delete parentElement.camera;
  };
}
