export default function ({ data, parentElement }) {
  const root = parentElement.querySelector(".score-chart") ?? parentElement.appendChild(document.createElement("div"));
  drawScore(root, data);
}
