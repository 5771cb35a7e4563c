import assert from "node:assert/strict";
import { after, test } from "node:test";

import { startSite } from "./site.js";
import { DESKTOP, launch, openTab } from "./tab.js";

const TITLE = "The spring sale’s poster, for the shop window and the station";
const NARROW = { width: 360, height: 740 };

const browser = await launch();
after(() => browser.close());

async function openLinks(t, options) {
  const site = await startSite(t, {});
  for (const code of ["window", "station", "a-long-code-with-no-place-to-break_0123456789"]) {
    const tags = "spring campaign,print,Donaudampfschifffahrtsgesellschaft";
    site.command("add", `example.com/${code}`, "--code", code, "--title", TITLE, "--tag", tags);
  }
  const tab = await openTab(t, browser, options);
  await tab.page.goto(`${site.url}/admin/links`);
  await tab.enter("API key", site.command("key", "create", "root", "--admin"));
  return tab;
}

/** The titles, tags and placeholders that don't fit their boxes. It runs in the page. */
function clipped() {
  const texts = [...document.querySelectorAll(".caption, .caption *, .button, button")];
  const cut = texts.filter((it) => it.clientWidth > 0 && it.scrollWidth > it.clientWidth);
  const pen = document.createElement("canvas").getContext("2d");
  for (const input of document.querySelectorAll("[placeholder]")) {
    const { font, paddingLeft } = getComputedStyle(input);
    pen.font = font;
    const room = input.clientWidth - 2 * parseFloat(paddingLeft);
    if (pen.measureText(input.placeholder).width > room) cut.push(input);
  }
  return cut.map((element) => element.outerHTML);
}

for (const javaScriptEnabled of [true, false]) {
  test(`links are selected, tagged and deleted, ${javaScriptEnabled ? "with" : "without"} JavaScript`, async (t) => {
    const tab = await openLinks(t, { viewport: NARROW, colorScheme: "dark", javaScriptEnabled });
    await tab.field("Select window").check();
    await tab.field("Select station").check();
    await tab.go("Tag the selected links");
    await tab.check("Tag 2 links");
    await tab.enter("Tags", "Old");
    await tab.check("Tagged 2 links");
    await tab.enter("Search", "poster OLD");
    await tab.go("Select page");
    await tab.go("Delete the selected links");
    await tab.check("Delete 2 links?");
    await tab.go("Delete 2 links");
    await tab.check("Deleted 2 links");
    assert.equal(await tab.field("Search").inputValue(), "poster OLD");
    await tab.go("see all links");
    await tab.check("1 link");
  });
}

test("nothing in the list is clipped or too wide, on a phone or with text at 200%", async (t) => {
  const tab = await openLinks(t, {});
  await tab.go("print");
  for (const viewport of [NARROW, DESKTOP]) {
    await tab.page.setViewportSize(viewport);
    for (const size of ["100%", "200%"]) {
      await tab.page.evaluate((size) => (document.documentElement.style.fontSize = size), size);
      await tab.check(TITLE);
      assert.deepEqual(await tab.page.evaluate(clipped), [], `${viewport.width} px, ${size}`);
    }
  }
});
