// Every page on a phone, at the usual size of text and at twice that. With a folder in SCREENSHOTS,
// it also saves each page at both widths and in both themes.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";

import { startSite } from "./site.js";
import { DESKTOP, launch, openTab } from "./tab.js";

/** A small phone, less its browser's bars. */
const SMALL = { width: 360, height: 560 };
const SETTINGS = `public = true
anonymous_expires_in = "36h"
[abuse]
warning_page = "flagged"
contact = "abuse@short.test"
terms_url = "https://example.com/terms"`;

const browser = await launch();
after(() => browser.close());

/** Runs in the page. */
function flaws() {
  const { scrollWidth, clientWidth } = document.documentElement;
  const found = scrollWidth > clientWidth ? [`${scrollWidth} pixels wide`] : [];
  for (const part of document.querySelectorAll("main *, .topbar *")) {
    const box = part.parentElement.closest(".card, .banner, body").getBoundingClientRect();
    const isClipped = part.parentElement.closest(".line, .tag, .address, .unseen, svg, select");
    if (
      !isClipped &&
      part.checkVisibility() &&
      part.getBoundingClientRect().right > box.right + 1
    ) {
      found.push(`sticks out: ${part.outerHTML.slice(0, 90)}`);
    }
  }
  return found.slice(0, 3);
}

/** Runs in the page. */
function clippedPlaceholders() {
  const ruler = document.createElement("canvas").getContext("2d");
  const isClipped = (input) => {
    const { font, paddingLeft, paddingRight } = getComputedStyle(input);
    ruler.font = font;
    const room = input.clientWidth - parseFloat(paddingLeft) - parseFloat(paddingRight);
    return input.checkVisibility() && ruler.measureText(input.placeholder).width > room;
  };
  const inputs = [...document.querySelectorAll("input[placeholder]")];
  return inputs.filter(isClipped).map((input) => `clipped: ${input.placeholder}`);
}

test("every page fits a phone", async (t) => {
  const site = await startSite(t, { settings: SETTINGS });
  const key = site.command("key", "create", "newsletter@short.test", "--admin");
  const title = "The spring menu, with prices and allergens";
  site.command("add", "example.com/menus/spring.pdf", "--code", "menu", "--title", title);
  site.command("add", "example.com/ticket", "--code", "ticket", "--max-clicks", "1");
  const stores = [
    "device=ios apps.apple.com/app/id1",
    "device=android language=de play.google.com",
  ];
  const rules = stores.flatMap((rule) => ["--rule", rule]);
  site.command("add", "example.com/app", "--code", "app", ...rules);
  for (let number = 0; number < 7; number++) {
    await site.ask("127.0.0.3", "/api/shorten", { url: `https://parce1-${number}.example/track` });
  }
  await site.ask("127.0.0.2", "/menu");
  const tab = await openTab(t, browser, { viewport: SMALL, userAgent: "Slackbot 1.0" });
  const { page } = tab;
  const found = [];
  let count = 0;
  const shoot = async (name) => {
    if (!process.env.SCREENSHOTS) return;
    await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), fullPage: true });
  };
  const setTextSize = (size) =>
    page.evaluate((size) => (document.documentElement.style.fontSize = size), size);
  const look = async (what) => {
    const name = `${String(++count).padStart(2, "0")}-${what}`;
    for (const size of ["100%", "200%"]) {
      await setTextSize(size);
      const seen = [...(await page.evaluate(flaws)), ...(await page.evaluate(clippedPlaceholders))];
      found.push(...seen.map((flaw) => `${what} at ${size}: ${flaw}`));
    }
    await shoot(`large-${name}`);
    await setTextSize("");
    for (const viewport of process.env.SCREENSHOTS ? [DESKTOP, SMALL] : []) {
      await page.setViewportSize(viewport);
      for (const colorScheme of ["dark", "light"]) {
        await page.emulateMedia({ colorScheme });
        await shoot(`${viewport.width}-${colorScheme}-${name}`);
      }
    }
  };
  const visit = async (what, path) => {
    await page.goto(site.url + path);
    await look(what);
  };

  await visit("front", "/");
  await tab.enter("Long address", "https://example.com/a see https://example.org");
  await look("refused");
  await tab.enter("Long address", "https://example.com/a/long/address?with=a&query=too");
  const link = await page.locator("#short").boundingBox();
  assert.equal(await page.evaluate(() => window.scrollY), 0);
  assert.ok(link.y + link.height < SMALL.height, `the new link is at ${link.y}`);
  await look("made");
  await page.goto(`${site.url}/menu+`);
  await page.getByText("Report this link").click();
  await tab.field("What is wrong with it?").fill("It asks for my card’s number.");
  await look("preview");
  await tab.go("Send report");
  await look("reported");
  await visit(
    "warning",
    `/${JSON.parse(site.command("list", "--flagged", "--json")).links[0].code}`,
  );
  await visit("button", "/ticket");
  await visit("rules", "/app+");
  await visit("missing", "/nothing");
  await visit("sign-in", "/admin");
  await tab.enter("API key", key);
  await look("overview");
  await visit("new", "/admin/new");
  await page.context().clearCookies();
  await tab.enter("Destination", "example.com/kept");
  await look("held");
  await tab.enter("API key", key);
  await look("link-made");
  await page.goto(`${site.url}/admin/link?code=menu`);
  site.command("edit", "menu", "--title", "The summer menu, with prices and allergens");
  await tab.field("Tags").fill("print, front of house");
  await tab.enter("Title", "The autumn menu, with prices and allergens");
  await look("clash");
  await tab.go("Save changes");
  await page.goto(`${site.url}/admin/link?code=app`);
  await tab.enter("Password", "open sesame");
  await look("advanced");
  await page.goto(`${site.url}/app`);
  await tab.enter("Password", "wrong");
  await look("password");
  await visit("links", "/admin/links");
  await visit("statistics", "/admin/stats");
  await visit("statistics-of-a-tag", "/admin/stats?tag=front%20of%20house&period=12m");
  await visit("delete", "/admin/link/delete?code=menu");
  await visit("tag-several", "/admin/links/tag?link=1&link=2");
  await visit("delete-several", "/admin/links/delete?link=1&link=2");
  await visit("abuse", "/admin/abuse");
  await visit("block", "/admin/abuse/block?domain=parce1-1.example");
  await visit("ban", "/admin/abuse/ban?range=2001:db8:1234::/48");
  await tab.go("Ban");
  await visit("takedown", "/admin/abuse/alert?id=1");
  await tab.go("Take down 7 links");
  await look("taken-down");
  await visit("undo", "/admin/abuse/takedown?undo_id=1");
  await page.goto(`${site.url}/admin/domains`);
  await tab.enter("Domain", "links.agency.example");
  await look("domain");
  await tab.enter("Its bare address leads to", "agency.example/welcome");
  site.command("add", "example.com/sale", "--code", "sale", "--domain", "links.agency.example");
  await visit("domains", "/admin/domains");
  await visit("links-on-domains", "/admin/links?domain=links.agency.example");
  await visit("domain-removal", "/admin/domain/remove?host=links.agency.example");
  await visit("keys", "/admin/keys");
  await tab.enter("Name", "ada");
  await look("secret");
  await visit("give", "/admin/keys/give?name=newsletter@short.test");
  await tab.enter("New owner", "ada");
  await look("give-counted");
  await visit("near", "/menus");
  await visit("rotate", "/admin/keys/rotate?name=newsletter@short.test");
  await visit("revoke", "/admin/keys/revoke?name=newsletter@short.test");
  await page.goto(site.url);
  await tab.enter("Long address", "x".repeat(140_000));
  await tab.sees("That is too long");
  await look("too-long");
  assert.deepEqual(found, []);
});
