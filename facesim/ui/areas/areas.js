// Rectangles that are dragged over a picture, and reported in fractions of it.

// A smaller one was a click.
const SMALLEST = 0.02;

export default function ({ data: { picture, areas: saved, most }, parentElement, setStateValue }) {
  const board = parentElement.querySelector(".board");
  // It is called again after each report, which may be in the middle of the next drag.
  if (board.onpointerdown) return;
  if (picture) board.querySelector("img").src = picture;
  let areas = saved;
  let corner = null;

  const placeOf = ({ clientX, clientY }) => {
    const { left, top, width, height } = board.getBoundingClientRect();
    const shares = [(clientX - left) / width, (clientY - top) / height];
    return shares.map((share) => Math.round(1000 * Math.min(Math.max(share, 0), 1)) / 1000);
  };
  const between = ([x1, y1], [x2, y2]) => [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
  const keep = (changed) => {
    setStateValue("areas", (areas = changed));
    draw(areas);
  };
  const boxOf = (area, index) => {
    const [left, top, right, bottom] = area.map((share) => 100 * share);
    const box = Object.assign(document.createElement("div"), { className: "area" });
    box.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
    const remove = Object.assign(document.createElement("button"), { textContent: "×", ariaLabel: `Remove area ${index + 1}` });
    remove.onpointerdown = (event) => event.stopPropagation();
    remove.onclick = () => keep(areas.filter((other) => other !== area));
    box.append(remove);
    return box;
  };
  const draw = (shown) => board.querySelector(".areas").replaceChildren(...shown.map(boxOf));

  board.onpointerdown = (event) => {
    if (event.button || areas.length >= most) return;
    corner = placeOf(event);
    board.setPointerCapture(event.pointerId);
  };
  board.onpointermove = (event) => corner && draw([...areas, between(corner, placeOf(event))]);
  board.onpointerup = board.onpointercancel = (event) => {
    if (!corner) return;
    const [left, top, right, bottom] = between(corner, placeOf(event));
    corner = null;
    const isDrawn = event.type === "pointerup" && Math.min(right - left, bottom - top) >= SMALLEST;
    isDrawn ? keep([...areas, [left, top, right, bottom]]) : draw(areas);
  };
  draw(areas);
}
