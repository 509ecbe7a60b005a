// Tells the server once that this place has come into view, as when its fold is opened.

export default function ({ data: { isKnown }, parentElement, setStateValue }) {
  if (isKnown) return;
  const marker = parentElement.appendChild(document.createElement("div"));
  const observer = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    setStateValue("seen", true);
  });
  observer.observe(marker);
  return () => observer.disconnect();
}
