import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";

import { startDestination, startSite } from "./site.js";
import { DESKTOP, PHONE, launch, openTab } from "./tab.js";

const HOSTILE = `<img src=x onerror="alert(1)"> & "quotes"`;
const LOUD = "127.0.0.2";
const SPAMMER = "127.0.0.3";

const browser = await launch();
after(() => browser.close());

// Between them: both themes, both widths, TLS, and plain HTTP without the clipboard API.
for (const [route, proxy, look] of [
  ["directly", undefined, { viewport: DESKTOP, colorScheme: "light" }],
  ["behind Caddy under a sub-path", "caddy", { viewport: DESKTOP, colorScheme: "dark" }],
  ["behind nginx under a sub-path", "nginx", { viewport: PHONE, colorScheme: "light" }],
]) {
  test(`a link's whole life, ${route}`, async (t) => {
    const settings = "public = true\n[limits.redirect]\nper_minute = 30";
    const site = await startSite(t, { proxy, settings });
    const destination = await startDestination(t);
    const key = site.command("key", "create", "root", "--admin");
    const visitor = await openTab(t, browser, look);
    const admin = await openTab(t, browser, look);
    let shortUrl, code;

    await t.test("a visitor shortens an address by keyboard, and copies the link", async () => {
      await visitor.page.goto(`${site.url}/`);
      await visitor.check("Shorten a link");
      await visitor.enter("Long address", "ftp://example.com");
      await visitor.check("not accepted", 400);
      await visitor.enter("Long address", `${destination}/first`);
      await visitor.check("Your short link is ready");
      assert.ok(await visitor.page.getByAltText("QR code").evaluate((img) => img.naturalWidth));
      await visitor.page.keyboard.press("Enter");
      await visitor.sees("Copied");
      await visitor.field("Long address").press("ControlOrMeta+V");
      shortUrl = await visitor.field("Long address").inputValue();
      code = shortUrl.split("/").pop();
      assert.equal(shortUrl, `${site.url}/${code}`);
    });

    await t.test("the link is previewed, followed and reported", async () => {
      await visitor.go("Preview");
      await visitor.check(`${destination}/first`);
      await visitor.go("Open the link");
      await visitor.sees("Arrived at /first");
      await visitor.page.goto(`${shortUrl}+`);
      await visitor.page.getByText("Report this link").click();
      await visitor.field("What is wrong with it?").fill(HOSTILE);
      await visitor.check("Send report");
      await visitor.go("Send report");
      await visitor.check("Thank you");
    });

    await t.test("an admin signs in, with a cookie that no script can read", async () => {
      await admin.page.goto(`${site.url}/admin`);
      await admin.enter("API key", "linklet_wrong");
      await admin.check("That key is wrong", 401);
      await admin.enter("API key", key);
      await admin.check("Busiest clients");
      const [cookie] = await admin.page.context().cookies();
      assert.deepEqual([cookie.httpOnly, cookie.secure], [true, proxy === "caddy"]);
      // Cookies know no ports, so only `Secure` keeps it from plain HTTP on the same host.
      const plain = await admin.page.context().newPage();
      const reply = await plain.goto(`${destination.replace("destination", "short")}/go/`);
      const isSent = "cookie" in (await reply.request().allHeaders());
      assert.equal(isSent, proxy === "nginx");
      await plain.close();
    });

    await t.test("a loud client reaches the top ten without a reload", async () => {
      let refused = 0;
      for (let sent = 0; sent < 80; sent++) {
        refused += (await site.ask(LOUD, `/${code}`)) === 429;
      }
      assert.ok(refused > 0);
      const row = admin.page.getByRole("table", { name: "Busiest clients" }).locator("tbody tr");
      const counts = new RegExp(`${LOUD}\\s+80\\s+${refused}\\s+Ban`);
      await row.first().filter({ hasText: counts }).waitFor();
      await admin.page.getByRole("img", { name: `${refused} refusals in all` }).waitFor();
      await admin.check("Live");
    });

    await t.test("the admin finds the link, edits it and exports it", async () => {
      await admin.go("Links");
      await admin.enter("Search", "/first");
      await admin.go(code);
      await admin.field("Title").fill(HOSTILE);
      await admin.field("Tags").fill("print, spring");
      await admin.enter("Destination", `${destination}/second`);
      await admin.check("Your changes are saved");
      await visitor.page.goto(shortUrl);
      await visitor.sees("Arrived at /second");
      await admin.go("Links");
      await admin.go("spring");
      await admin.check(HOSTILE);
      const download = admin.page.waitForEvent("download");
      await admin.control("Export matches as CSV").click();
      assert.match(readFileSync(await (await download).path(), "utf8"), /\/second/);
    });

    await t.test("a scanner gets a limited link's button, which spends it", async () => {
      await admin.go("Choose a code, tags or expiry");
      await admin.check("New link");
      await admin.field("Destination").fill(`${destination}/third`);
      await admin.field("Click limit").fill("1");
      await admin.enter("Code", "once/café");
      await admin.check("Your short link is ready");
      const scanner = await openTab(t, browser, { ...look, userAgent: "Slackbot 1.0" });
      await scanner.page.goto(`${site.url}/once/café`);
      await scanner.check("A link with limited uses");
      await scanner.go("Open the link");
      await scanner.sees("Arrived at /third");
      await visitor.page.goto(`${site.url}/once/café`);
      await visitor.check("used up", 410);
      await admin.go("Delete");
      await admin.check("can’t be undone");
      await admin.go("Delete the link");
      await visitor.page.reload();
      await visitor.check("no such link", 404);
    });

    await t.test("a report and a campaign are taken down, and an address is banned", async () => {
      for (let number = 0; number < 6; number++) {
        await site.ask(SPAMMER, "/api/shorten", { url: `https://parce1-${number}.example/` });
      }
      await admin.go("Overview");
      await admin.check("1 open report and 1 open alert");
      await admin.go("Review");
      await admin.enter("Domain to block", "spam.example");
      await admin.check("0 working links");
      await admin.go("Block");
      await admin.check(HOSTILE);
      await admin.go(`Take down ${code}`);
      await admin.check("edited after it was reported");
      await admin.go("Take down 1 link");
      await visitor.page.goto(shortUrl);
      await visitor.check("blocked", 410);
      await admin.go(/^Take down the links of parce1/);
      await admin.check("parce1-5.example");
      await admin.go("Take down 6 links");
      await admin.check("Took down 6 links");
      await admin.go("Undo takedown 2");
      await admin.check("Restore 6 links");
      await admin.go("Cancel");
      await admin.go("Ban an address…");
      await admin.check("can still follow links");
      await admin.enter("Address or range", SPAMMER);
      await admin.check(`${SPAMMER} is banned`);
      assert.equal(await site.ask(SPAMMER, "/api/shorten", { url: destination }), 403);
    });

    await t.test("a new key signs in, and is signed out by its revocation", async () => {
      await admin.go("Keys");
      await admin.enter("Name", "ada");
      await admin.check("Copy it now");
      await visitor.page.goto(`${site.url}/admin`);
      await visitor.enter("API key", await admin.page.locator(".secret").innerText());
      await visitor.check("No links yet");
      await admin.page.reload();
      await admin.check("standard tier");
      await admin.go("Revoke ada");
      await admin.check("Revoke ada?");
      await admin.go("Revoke the key");
      await visitor.page.reload();
      await visitor.check("API key");
    });
  });
}

test("a local trial and its dashboard work without JavaScript", async (t) => {
  const site = await startSite(t, {});
  const tab = await openTab(t, browser, { javaScriptEnabled: false });
  await tab.page.goto(site.url);
  await tab.enter("Long address", "example.com/plain");
  await tab.check("Your short link is ready");
  assert.equal(await tab.control("Copy").isVisible(), false);
  const code = (await tab.page.locator("#short").innerText()).split("/").pop().trim();
  await tab.go("Sign in");
  await tab.enter("API key", site.command("key", "create", "root", "--admin"));
  await tab.check("Busiest clients");
  await tab.go("Links");
  await tab.go(code);
  await tab.enter("Code", "plain");
  await tab.go("Take down");
  await tab.check("This link is taken down");
  await tab.go("Sign out");
  await tab.check("API key");
});

test("a private instance offers the sign-in, and its live page ends with the key", async (t) => {
  const site = await startSite(t, { settings: "public = false" });
  const tab = await openTab(t, browser, { viewport: PHONE, colorScheme: "dark" });
  await tab.page.goto(site.url);
  await tab.check("This shortener is private");
  await tab.go("Sign in with a key");
  await tab.enter("API key", site.command("key", "create", "root", "--admin"));
  await tab.check("There are no links yet");
  site.command("key", "rotate", "root");
  await tab.check("API key");
});

test("a form on another site's page changes nothing", async (t) => {
  const site = await startSite(t, { proxy: "nginx" });
  const tab = await openTab(t, browser, {});
  await tab.page.goto(`${site.url}/admin`);
  await tab.enter("API key", site.command("key", "create", "root", "--admin"));
  // Another port of the same host is sent the cookie, so only the server's own check is left.
  await tab.page.goto((await startDestination(t)).replace("destination", "short"));
  const action = `${site.url}/admin/keys/revoke?name=root`;
  await tab.page.setContent(`<form method="post" action="${action}"><button>Win</button></form>`);
  await tab.go("Win");
  await tab.check("sent from another site", 403);
  assert.match(site.command("key", "list"), /root/);
});

test("a challenge is solved unprompted, and without JavaScript the page says when to return", async (t) => {
  const site = await startSite(t, { settings: "public = true\nlimits.all_anonymous.per_day = 5" });
  for (const network of [1, 2, 3, 4]) {
    const link = { url: "https://example.com/" };
    assert.equal(await site.ask(`127.0.${network}.1`, "/api/shorten", link), 201);
  }
  const plain = await openTab(t, browser, { viewport: PHONE, javaScriptEnabled: false });
  await plain.page.goto(`${site.url}/`);
  await plain.enter("Long address", "https://example.com/plain");
  await plain.check("try again in", 429);

  const visitor = await openTab(t, browser, { viewport: PHONE });
  await visitor.page.goto(`${site.url}/`);
  await visitor.enter("Long address", "https://example.com/solved");
  await visitor.check("Your short link is ready");
  await visitor.sees("example.com/solved");
});
