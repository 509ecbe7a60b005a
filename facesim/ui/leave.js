// Streamlit shows the page of the address when the history changes, and keeps the tab's session.

export default function ({ data: { address, inPlace } }) {
  history[inPlace ? "replaceState" : "pushState"]({}, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}
