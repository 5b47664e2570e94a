// Drives report.html in Chromium.
//
// Usage: node report.mjs PATH_TO_SEALCHECK [FOLDER_FOR_SCREENSHOTS]
// CHROMIUM names the browser's program, if that is not /usr/bin/chromium.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import process from "node:process";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const MARKUP = `"'></pre></svg><img class=planted src=x onerror="document.title='ran'"><script class=planted>x</script>`;
const PHONE = { width: 375, height: 740 };
const DESKTOP = { width: 1180, height: 800 };

const [program, screenshots] = process.argv.slice(2).map((path) => resolve(path));
const folder = mkdtempSync(join(tmpdir(), "sealcheck-browser-"));
after(() => rmSync(folder, { recursive: true }));

/** Runs sealcheck, and gives the report that it wrote with the address of its page. */
function sealcheck(name, status, words) {
  const env = { ...process.env, GITHUB_ACTIONS: "", PATH: dirname(program) + delimiter + process.env.PATH };
  const run = spawnSync("sealcheck", [...words, "--out", name], { cwd: folder, env, encoding: "utf8" });
  assert.equal(run.status, status, run.stdout + run.stderr);
  const report = JSON.parse(readFileSync(join(folder, name, "report.json"), "utf8"));
  return { name, report, url: pathToFileURL(join(folder, name, "report.html")).href };
}

/** `report`, with markup in all the text that a target has a hand in. */
function withMarkup(report) {
  const texts = /^(message|expected|received|diagnosis|rerun|summary|detail|target|name|label|aad|hash|from|to)$/;
  const json = JSON.stringify(report, (key, value) => (texts.test(key) && value !== null ? MARKUP + value : value));
  writeFileSync(join(folder, "marked.json"), json);
  return sealcheck("marked", 1, ["report", "marked.json"]);
}

const client = (flags) => ["run", "--seed", "7", "--notebook-client", `sealcheck reference notebook-client${flags}`];
const passing = sealcheck("passing", 0, [...client(""), "--quick"]);
const failing = sealcheck("failing", 1, [...client(" --defect accepts-fork"), "--quick"]);
const marked = withMarkup(failing.report);

const executablePath = process.env.CHROMIUM ?? "/usr/bin/chromium";
const browser = await chromium.launch({ executablePath, args: ["--disable-background-networking"] });
after(() => browser.close());

/** Opens a page for `use`, and checks that it logs nothing and asks for nothing but itself. */
async function visit(url, options, use) {
  const page = await browser.newPage({ viewport: DESKTOP, ...options });
  const noise = [];
  page.on("console", (message) => noise.push(message.text()));
  page.on("pageerror", (error) => noise.push(error.message));
  page.on("request", (request) => request.isNavigationRequest() || noise.push(request.url()));
  await page.goto(url);
  await use(page);
  assert.deepEqual(noise, []);
  await page.close();
}

const shownCases = (page) => page.locator(".case:not([hidden])").evaluateAll((all) => all.map(({ id }) => id).sort());
const anchors = (cases) => cases.map(({ id }) => `case-${id}`).sort();
const openEverything = (page) => page.locator("details").evaluateAll((all) => all.forEach((one) => (one.open = true)));

test("the first screen has the verdict, what to fix and what was judged", () =>
  visit(failing.url, {}, async (page) => {
    assert.match(await page.innerText("h1"), /^FAIL \d rules? broken/);
    assert.match(await page.innerText("#first"), /NC-09/);
    assert.match(await page.innerText("#scope"), /Judged \d+ of \d+ requirements/);
    for (const part of ["#first", "#scope"]) {
      const { y, height } = await page.locator(part).boundingBox();
      assert.ok(y + height <= DESKTOP.height, part);
    }
  }));

test("filters and search narrow the cases, from the keyboard", () =>
  visit(failing.url, {}, async (page) => {
    const failures = failing.report.cases.filter(({ verdict }) => verdict === "fail");
    assert.deepEqual(await shownCases(page), anchors(failing.report.cases));
    for (const key of ["/", "Tab", "Space"]) await page.keyboard.press(key);
    assert.deepEqual(await shownCases(page), anchors(failures));
    await page.keyboard.press("/");
    await page.keyboard.type(failures[0].id.toUpperCase());
    assert.deepEqual(await shownCases(page), anchors(failures.filter(({ id }) => id.includes(failures[0].id))));
    await page.keyboard.type(" no-such-word");
    assert.match(await page.innerText("output"), /^0 of \d+ cases$/);
    assert.equal(await page.locator(".role:visible").count(), 0);
  }));

test("every link has one target, and opens it even when a filter hides it", () =>
  visit(failing.url, {}, async (page) => {
    const ids = await page.locator("[id]").evaluateAll((all) => all.map(({ id }) => `#${id}`));
    const links = await page.locator("a").evaluateAll((all) => all.map((link) => link.getAttribute("href")));
    assert.equal(new Set(ids).size, ids.length);
    assert.deepEqual(links.filter((link) => !ids.includes(link)), []);

    await page.getByRole("checkbox", { name: "pass" }).check();
    await page.click('#first a[href="#problem-NC-09"]');
    const link = page.locator('#problem-NC-09 a[href^="#case-"]').first();
    await link.click();
    await page.locator(`[id="${(await link.getAttribute("href")).slice(1)}"] .command`).waitFor();
  }));

test("a link to a case opens it on arrival", () => {
  const { id, rerun } = passing.report.cases.at(-1);
  return visit(`${passing.url}#case-${id}`, {}, async (page) => {
    assert.equal(await page.locator(".case .command pre:visible").innerText(), rerun);
    await page.click(".case .command button:visible");
    await page.getByRole("button", { name: /Copied|Selected/ }).waitFor();
  });
});

test("a fork is drawn as chains, and as a sequence with its two marked steps", () =>
  visit(`${failing.url}#problem-NC-09`, {}, async (page) => {
    for (const part of [".chains .forked", ".chains .checkpoint", ".sequence .attack", ".sequence .wrong"]) {
      assert.ok(await page.locator(`#problem-NC-09 ${part}`).first().isVisible(), part);
    }
  }));

test("markup from a target is shown, and does nothing", () =>
  visit(marked.url, { bypassCSP: true }, async (page) => {
    await openEverything(page);
    assert.equal(await page.locator(".planted, img").count(), 0);
    assert.equal(await page.title(), "sealcheck: fail");
    assert.ok((await page.locator(".message-text").first().innerText()).startsWith(MARKUP));
  }));

test("the page reads without scripts", () =>
  visit(failing.url, { javaScriptEnabled: false }, async (page) => {
    await page.click("#NC-09 > summary");
    assert.ok(await page.locator("#NC-09 .case").first().isVisible());
    assert.ok(await page.locator(".filters").isHidden());
  }));

test("the page follows the colour scheme, and fits a phone", async () => {
  const looks = { light: {}, dark: { colorScheme: "dark" }, phone: { viewport: PHONE } };
  for (const run of [passing, failing]) {
    for (const [look, options] of Object.entries(looks)) {
      await visit(run.url, options, async (page) => {
        if (screenshots) await page.screenshot({ path: join(screenshots, `${run.name}-${look}.png`), fullPage: true });
        const ground = await page.locator("body").evaluate((body) => body.computedStyleMap().get("background-color") + "");
        assert.equal(Number(ground.match(/\d+/)[0]) < 128, look === "dark");
        if (look !== "phone") return;
        await openEverything(page);
        assert.equal(await page.locator("html").evaluate((html) => html.scrollWidth), PHONE.width);
      });
    }
  }
});
