// A photo with a box on each face. The boxes' edges are shares of its width and height.

export default function ({ data: { picture, size, boxes, chosen, clickable, inset }, parentElement, setTriggerValue }) {
  const photo = parentElement.querySelector(".photo");
  photo.style.setProperty("--shape", size[0] / size[1]);
  const faces = boxes.map(([left, top, right, bottom], number) => {
    const face = document.createElement(clickable ? "button" : "span");
    face.className = number === chosen ? "face chosen" : "face";
    for (const [side, share] of Object.entries({ left, top, width: right - left, height: bottom - top })) {
      face.style[side] = `${100 * share}%`;
    }
    if (clickable) {
      Object.assign(face, { ariaLabel: `Face ${number + 1}`, ariaPressed: number === chosen });
      face.onclick = () => setTriggerValue("clicked", number);
    }
    return face;
  });
  photo.replaceChildren(Object.assign(new Image(), { src: picture, alt: "The photo" }), ...faces);
  if (inset) photo.append(Object.assign(new Image(), { src: inset, alt: "The face", className: "inset" }));
}
