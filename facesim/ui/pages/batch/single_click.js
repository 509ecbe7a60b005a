// A mark brings the next pair under the pointer. The second half of a double click, or a held key, must not mark it.

const DOUBLE_CLICK_MS = 500;

export default function () {
  if (window.facesimGuardsMarks) return;
  window.facesimGuardsMarks = true;
  let last = -Infinity;
  const stop = (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  const onlyOnce = (event) => (event.repeat || event.timeStamp - last < DOUBLE_CLICK_MS ? stop(event) : (last = event.timeStamp));
  addEventListener("click", (event) => event.target.closest(":is(.st-key-batch-marks, .st-key-batch-dismiss) .stButton") && onlyOnce(event), true);
  addEventListener(
    "keydown",
    (event) => {
      const isShortcut = /^[sd]$/i.test(event.key) && !(event.ctrlKey || event.metaKey || event.altKey);
      const isTyping = event.target.closest("input, textarea");
      if (isShortcut && !isTyping && document.querySelector(".st-key-batch-marks")) onlyOnce(event);
    },
    true,
  );
}
