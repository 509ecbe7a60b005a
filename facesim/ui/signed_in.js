// When the tab's key is revoked or signed out, the server hangs up. What was on the page must not stay on the screen.

export default function () {
  const timer = setInterval(async () => {
    const answer = await fetch("/_stcore/health").catch(() => null);
    if (answer?.status === 401 || answer?.status === 403) location.reload();
  }, 1000);
  return () => clearInterval(timer);
}
