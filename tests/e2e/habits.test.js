// What people really do: click twice, leave tabs open, and come back days later.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";

import { startLaggingWay, startSite } from "./site.js";
import { launch, openTab } from "./tab.js";

const PLAIN = { javaScriptEnabled: false };

const browser = await launch();
after(() => browser.close());

async function signedIn(t, url, key, options = PLAIN) {
  const tab = await openTab(t, browser, options);
  await tab.page.goto(`${url}/admin/sign-in`);
  await tab.enter("API key", key);
  return tab;
}

const linksOf = (site) =>
  site
    .command("export")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

test("a second click shows what the first one did", async (t) => {
  const site = await startSite(t, { settings: "public = true" });
  const way = await startLaggingWay(t, site);
  const tab = await signedIn(t, way.url, site.command("key", "create", "root", "--admin"));
  const clickTwice = async (name) => {
    await tab.control(name).hover();
    const click = () => Promise.all([tab.page.mouse.down(), tab.page.mouse.up()]);
    await Promise.all([way.lag(), click()]);
    await Promise.all([tab.page.waitForEvent("load"), click()]);
  };
  await tab.page.goto(way.url);
  await tab.field("Long address").fill("example.com/first");
  await clickTwice("Shorten");
  await tab.check("Your short link is ready");
  await tab.go("Choose a code or tags");
  await tab.field("Destination").fill("example.com/second");
  await tab.field("Code").fill("menu");
  await clickTwice("Shorten");
  await tab.check("Your short link is ready");
  assert.equal(linksOf(site).length, 2);
  await tab.go("Delete");
  await clickTwice("Delete the link");
  await tab.check("The link is deleted");

  await tab.go("Keys");
  await tab.field("Name").fill("ada");
  await clickTwice("Create key");
  await tab.check("The key of ada");
  await tab.go("Done");
  await tab.go("Rotate root");
  await clickTwice("Rotate the key");
  const secret = await tab.page.locator(".secret").innerText();
  await tab.go("Done");
  await tab.check("standard tier");
  await (await signedIn(t, site.url, secret)).check("Busiest clients");
});

test("a tab that was left open acts on what it showed", async (t) => {
  const site = await startSite(t, {});
  site.command("add", "example.com/old", "--code", "menu");
  const tab = await signedIn(t, site.url, site.command("key", "create", "root", "--admin"));
  await tab.page.goto(`${site.url}/admin/link?code=menu`);
  site.command("edit", "menu", "--url", "example.com/new");
  await tab.enter("Title", "Lunch");
  await tab.check("example.com/new");
  site.command("edit", "menu", "--title", "Dinner");
  await tab.enter("Title", "Supper");
  await tab.check("changed to “Dinner”", 409);
  await tab.go("Save changes");
  assert.equal(linksOf(site)[0].title, "Supper");

  await tab.go("Delete");
  site.command("edit", "menu", "--code", "card");
  site.command("add", "example.com/heir", "--code", "menu");
  await tab.go("Delete the link");
  await tab.check("passed to another link", 409);
  assert.equal(linksOf(site).length, 2);

  for (const path of ["/?made=menu", "/menu+?reported"]) {
    await tab.page.goto(site.url + path);
    assert.doesNotMatch(await tab.page.locator("main").innerText(), /is ready|Thank you/);
  }
});

test("a session outlives a restart and another's sign-out, and its end loses nothing", async (t) => {
  const site = await startSite(t, { settings: "public = true" });
  const key = site.command("key", "create", "ada");
  const [tab, other] = [await signedIn(t, site.url, key), await signedIn(t, site.url, key)];
  await other.go("Sign out");
  await site.restart();
  await tab.go("Choose a code, tags or expiry");
  const endSession = () => tab.page.context().clearCookies();

  await tab.field("Destination").fill("example.com/typed");
  await endSession();
  await tab.enter("Title", "Typed with care");
  await tab.check("Your session has ended", 401);
  await tab.enter("API key", key);
  await tab.check("Typed with care");

  await tab.page.goto(site.url);
  await endSession();
  await tab.enter("Long address", "example.com/front");
  await tab.enter("API key", key);
  await tab.check("Your short link is ready");
  assert.deepEqual(
    linksOf(site).map((link) => link.owner),
    ["ada", "ada"],
  );

  await tab.go("Dashboard");
  await endSession();
  await tab.go("Export all as CSV");
  await tab.field("API key").fill(key);
  const download = tab.page.waitForEvent("download");
  await tab.control("Sign in").click();
  assert.match(readFileSync(await (await download).path(), "utf8"), /Typed with care/);
});

test("a chart parts its days at midnight in UTC, wherever the browser is", async (t) => {
  const site = await startSite(t, { time: "2031-12-31T23:50:00Z" });
  site.command("add", "example.com", "--code", "party");
  const key = site.command("key", "create", "root", "--admin");
  const tab = await signedIn(t, site.url, key, { timezoneId: "Pacific/Auckland" });
  const follow = () => site.ask("127.0.0.1", "/party");
  await follow();
  site.setTime("2032-01-01T00:00:05Z");
  await follow();
  await follow();
  await tab.page.goto(`${site.url}/admin/link?code=party`);
  await tab.page.getByText("Each day’s clicks").click();
  await tab.check("31 Dec");
  const days = await tab.page.locator("details .facts > *").allInnerTexts();
  assert.deepEqual(days, ["Thu 1 Jan", "2", "Wed 31 Dec", "1"]);
});
