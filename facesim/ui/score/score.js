// One scale from 0 to 1 with the strangers' range, the threshold and a score. Each has its own shape and its number.

const SCORE_CHART = `
  <p class="summary"></p>
  <div class="plot" aria-hidden="true">
    <div class="track"><i class="matching"></i><i class="strangers"></i></div>
    <i class="threshold"></i><i class="dot"></i>
    <span class="tag score-tag"></span><span class="tag end-tag">1 = identical</span><span class="tag threshold-tag"></span>
  </div>
  <p class="key"><i class="strangers"></i><span></span></p>
  <p class="note"></p>`;

function drawScore(root, { score, threshold, strangers, summary, note }) {
  if (!root.classList.contains("score-chart")) {
    root.classList.add("score-chart");
    root.innerHTML = SCORE_CHART;
  }
  const find = (selector) => root.querySelector(selector);
  const lowest = Math.min(0, score.value, threshold.value, strangers?.[0].value ?? 0);
  const positionOf = (value) => (100 * (value - lowest)) / (1 - lowest);
  const span = (selector, from, to) => {
    find(selector).style.left = `${positionOf(from)}%`;
    find(selector).style.right = `${100 - positionOf(to)}%`;
  };
  const tag = (selector, value, text) => {
    find(selector).textContent = text;
    find(selector).style.left = `${positionOf(value)}%`;
    // A tag slides along its own width, so that it stays inside the chart at both ends.
    find(selector).style.transform = `translateX(-${positionOf(value)}%)`;
  };
  span(".matching", threshold.value, 1);
  find(".threshold").style.left = `${positionOf(threshold.value)}%`;
  find(".dot").style.left = `${positionOf(score.value)}%`;
  find(".dot").classList.toggle("reached", score.value >= threshold.value);
  tag(".score-tag", score.value, `Score ${score.text}`);
  tag(".threshold-tag", threshold.value, `Threshold ${threshold.text}`);
  find(".end-tag").hidden = positionOf(threshold.value) > 60;
  find(".track .strangers").hidden = find(".key").hidden = !strangers;
  if (strangers) {
    span(".track .strangers", strangers[0].value, strangers[1].value);
    find(".key span").textContent = `Nearly all strangers score from ${strangers[0].text} to ${strangers[1].text}.`;
  }
  find(".summary").textContent = summary;
  find(".note").textContent = note ?? "";
}
