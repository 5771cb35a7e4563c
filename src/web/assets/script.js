// Comforts only: every page works without this file.

const POLL_MS = 2000;
const POLL_TIMEOUT_MS = 10_000;
const COPIED_MS = 1500;

/** @param {string} text */
async function writeClipboard(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // Browsers keep the clipboard API from pages on plain HTTP.
  /** @param {ClipboardEvent} event */
  const fill = (event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  if (!document.execCommand("copy")) throw new Error("the browser refused to copy");
}

/** @param {HTMLElement} button */
function copyOnClick(button) {
  const label = button.textContent;
  const text = button.dataset.copy ?? "";
  const announcer = document.getElementById("announcer");
  button.addEventListener("click", async () => {
    try {
      await writeClipboard(text);
    } catch {
      prompt("Copy this:", text);
      return;
    }
    button.textContent = "Copied";
    announcer?.replaceChildren("Copied");
    setTimeout(() => {
      button.textContent = label;
      announcer?.replaceChildren();
    }, COPIED_MS);
  });
}

/**
 * Takes over the live parts of a newer copy of this page, except one that is in use.
 * @param {Document} newer
 */
function update(newer) {
  const selection = getSelection();
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = newer.getElementById(part.id);
    const isSelected = selection?.type === "Range" && selection.containsNode(part, true);
    if (fresh && !isSelected && !part.matches(":focus-within") && !fresh.isEqualNode(part)) {
      part.replaceChildren(...fresh.childNodes);
    }
  }
}

/**
 * Polls while the page is in view and not paused, one request at a time.
 * @param {HTMLElement} control
 */
async function stayLive(control) {
  const [status, button] = control.children;
  let isPaused = false;
  /** @param {string} state */
  const show = (state) => {
    if (status.textContent !== state) status.textContent = state;
    control.classList.toggle("stopped", state !== "Live");
  };
  button.addEventListener("click", () => {
    isPaused = !isPaused;
    button.textContent = isPaused ? "Resume" : "Pause";
    show(isPaused ? "Paused" : "Live");
  });
  control.hidden = false;
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    if (isPaused || document.hidden) continue;
    try {
      const signal = AbortSignal.timeout(POLL_TIMEOUT_MS);
      const response = await fetch(control.dataset.poll ?? "", { signal });
      // The session has ended, and a reload leads to the sign-in.
      if (response.redirected) return location.reload();
      if (!response.ok) throw new Error(response.statusText);
      const html = await response.text();
      if (isPaused) continue;
      update(new DOMParser().parseFromString(html, "text/html"));
      show("Live");
    } catch {
      if (!isPaused) show("Reconnecting");
    }
  }
}

/**
 * @param {string} selector
 * @returns {NodeListOf<HTMLElement>}
 */
const all = (selector) => document.querySelectorAll(selector);

all("[data-copy]").forEach(copyOnClick);
all("[data-poll]").forEach(stayLive);
// So that a reload doesn't send the form again, and rotate the key that was just copied.
all("[data-reload-as]").forEach((page) => history.replaceState(null, "", page.dataset.reloadAs));
