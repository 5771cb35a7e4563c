// Comforts, and the solving of challenges: every page works without this file.

const POLL_MS = 2000;
const POLL_TIMEOUT_MS = 10_000;
const COPIED_MS = 1500;
/** Counters tried at once, which keeps several cores busy. */
const TRIES_AT_ONCE = 128;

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

/** @param {string} text */
const fromHex = (text) => Uint8Array.from(text.match(/../g) ?? [], (pair) => parseInt(pair, 16));
/** @param {ArrayBuffer} bytes */
const toHex = (bytes) =>
  Array.from(new Uint8Array(bytes), (byte) => byte.toString(16).padStart(2, "0")).join("");

/**
 * Finds the counter of an ALTCHA version 2 challenge.
 * @param {{nonce: string, salt: string, cost: number, keyLength: number, keyPrefix: string}} given
 */
async function solve({ nonce, salt, cost, keyLength, keyPrefix }) {
  const start = fromHex(nonce);
  const how = { name: "PBKDF2", hash: "SHA-256", salt: fromHex(salt), iterations: cost };
  /** @param {number} counter */
  const derive = async (counter) => {
    const password = new Uint8Array(start.length + 4);
    password.set(start);
    new DataView(password.buffer).setUint32(start.length, counter);
    const key = await crypto.subtle.importKey("raw", password, "PBKDF2", false, ["deriveBits"]);
    return { counter, derivedKey: toHex(await crypto.subtle.deriveBits(how, key, keyLength * 8)) };
  };
  for (let first = 0; ; first += TRIES_AT_ONCE) {
    const tries = Array.from({ length: TRIES_AT_ONCE }, (_, index) => derive(first + index));
    const found = (await Promise.all(tries)).find((it) => it.derivedKey.startsWith(keyPrefix));
    if (found) return found;
  }
}

/**
 * Sends a refused form again with a solved challenge. If that can't be done, as on plain HTTP, the
 * refusal stays, and it says when to return.
 * @param {HTMLElement} form
 */
async function answerChallenge(form) {
  const refusal = form.querySelector(".error");
  if (!crypto.subtle || !refusal || !(form instanceof HTMLFormElement)) return;
  // Going back to this page is not a wish for a second link.
  const [arrival] = performance.getEntriesByType("navigation");
  if (arrival instanceof PerformanceNavigationTiming && arrival.type === "back_forward") return;
  const notice = document.createElement("p");
  Object.assign(notice, { id: refusal.id, className: "quiet", role: "status" });
  notice.textContent = "Checking your browser. This takes a second…";
  refusal.replaceWith(notice);
  form.querySelector("[aria-invalid]")?.removeAttribute("aria-invalid");
  try {
    const response = await fetch(form.dataset.challenge ?? "");
    if (!response.ok) throw new Error(response.statusText);
    const challenge = await response.json();
    const value = btoa(JSON.stringify({ challenge, solution: await solve(challenge.parameters) }));
    const field = document.createElement("input");
    form.append(Object.assign(field, { type: "hidden", name: "altcha", value }));
    form.submit();
    field.remove();
  } catch {
    notice.replaceWith(refusal);
  }
}

/**
 * @param {string} selector
 * @returns {NodeListOf<HTMLElement>}
 */
const all = (selector) => document.querySelectorAll(selector);

all("[data-copy]").forEach(copyOnClick);
all("[data-challenge]").forEach(answerChallenge);
all("[data-poll]").forEach(stayLive);
// So that a reload doesn't send the form again, and rotate the key that was just copied.
all("[data-reload-as]").forEach((page) => history.replaceState(null, "", page.dataset.reloadAs));
