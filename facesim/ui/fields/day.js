// A date field that reports a half-typed or impossible date, where Streamlit's own keeps the last good one.

export default function ({ data: { title, start, typed, min, max }, parentElement, setStateValue }) {
  const input = parentElement.querySelector("input");
  parentElement.querySelector("span").textContent = title;
  // A field that is drawn anew must show what will be saved, and not what it began with.
  if (input.reported === undefined) {
    const shown = typed ?? start;
    Object.assign(input, { min, max, value: shown === "unfinished" ? "" : shown, reported: shown });
  }
  // A browser fires no input event until every part of a date is filled in.
  input.oninput = input.onkeyup = input.onblur = () => {
    const isUntouched = input.value === start && !input.validity.badInput;
    const day = input.validity.valid || isUntouched ? input.value : "unfinished";
    if (day !== input.reported) setStateValue("day", (input.reported = day));
  };
  parentElement.querySelector("button").onclick = () => {
    input.value = "";
    input.oninput();
  };
}
