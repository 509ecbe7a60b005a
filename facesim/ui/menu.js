// On a phone the menu is a drawer over the page, and Streamlit leaves it open after a choice.

export default function () {
  const close = ({ target }) => {
    if (target.closest?.('[data-testid="stSidebarNavLink"]')) {
      document.querySelector('[data-testid="stSidebarCollapseButton"] button')?.click();
    }
  };
  document.addEventListener("click", close);
  return () => document.removeEventListener("click", close);
}
