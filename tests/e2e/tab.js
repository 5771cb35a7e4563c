// A browser tab that fails its test on a console error or a page that is hard to use.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

import axe from "axe-core/axe.min.js";
import { chromium } from "playwright-core";

export const DESKTOP = { width: 1280, height: 800 };
export const PHONE = { width: 320, height: 640 };
/** A headless browser's own name counts as a bot's. */
const PERSON = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/140.0.0.0 Safari/537.36";

export function launch() {
  const path = execFileSync("sh", ["-c", "command -v chromium-headless-shell"]);
  return chromium.launch({
    executablePath: path.toString().trim(),
    args: ["--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
}

export async function openTab(t, browser, options) {
  const context = await browser.newContext({
    userAgent: PERSON,
    ignoreHTTPSErrors: true,
    // The full browser gives this to the active tab unasked.
    permissions: ["clipboard-write"],
    ...options,
  });
  t.after(() => context.close());
  const page = await context.newPage();
  const errors = [];
  let loaded;
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("response", (response) => {
    if (response.request().isNavigationRequest()) loaded = response;
  });
  page.on("console", (message) => {
    // The browser logs a page's own status too, which `check` holds against the expected one.
    const isOwnStatus =
      message.location().url === loaded?.url() && message.text().startsWith("Failed to load");
    if (message.type() === "error" && !isOwnStatus) errors.push(message.text());
  });

  const control = (name) =>
    page
      .getByRole("button", { name, exact: true })
      .or(page.getByRole("link", { name, exact: true }))
      .first();
  const field = (label) => page.getByLabel(label, { exact: true }).and(page.locator(":enabled"));
  const leaving = (action) => Promise.all([page.waitForEvent("load"), action()]);
  const sees = (text) => page.getByText(text).filter({ visible: true }).first().waitFor();
  return {
    page,
    control,
    field,
    sees,
    /** Uses a link or a button that leads to another page. */
    go: (name) => leaving(() => control(name).click()),
    /** Types into a field, and presses Enter. */
    async enter(label, text) {
      await field(label).fill(text);
      await leaving(() => page.keyboard.press("Enter"));
    },
    /** The page shows `text`, and nothing is wrong with it. */
    async check(text, expectedStatus = 200) {
      await sees(text);
      assert.equal(loaded.status(), expectedStatus, page.url());
      if (options.javaScriptEnabled !== false) {
        assert.deepEqual(await findings(page), [], page.url());
      }
      assert.deepEqual(errors, [], page.url());
    },
  };
}

/** All that axe finds, however minor, and anything wider than the window. */
async function findings(page) {
  await page.evaluate(axe.source);
  return page.evaluate(async () => {
    const { violations } = await window.axe.run({ resultTypes: ["violations"] });
    const found = violations.map(({ id, nodes }) => `${id}: ${nodes.map((node) => node.html)}`);
    const { scrollWidth, clientWidth } = document.documentElement;
    return scrollWidth > clientWidth ? [...found, `${scrollWidth} pixels wide`] : found;
  });
}
