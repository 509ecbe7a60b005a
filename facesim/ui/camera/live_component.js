export default function ({ data, parentElement }) {
  // Streamlit calls this again whenever the data changes; the camera must keep running.
  const view = (parentElement.view ??= new LiveView(parentElement));
  view.connectAs(data.camera);
  view.configure(data.settings);
  view.forgetTheErased();
  return () => {
    view.camera.stop();
    delete parentElement.view;
  };
}
