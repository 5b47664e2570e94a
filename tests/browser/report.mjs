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

/** `report`, where the cases of NC-07 and one of NC-08 end in a breach of NC-05, and one cause stops NC-01 and NC-02. */
function withStoppedCases(report) {
  const first = report.cases.find(({ family }) => family === "NC-08");
  const change = (one) => {
    if (one.family === "NC-07" || one === first) return { verdict: "fail", requirement: "NC-05" };
    return ["NC-01", "NC-02"].includes(one.family) && { verdict: "inconclusive", message: "No `create` worked." };
  };
  const cases = [...report.cases.map((one) => ({ ...one, ...change(one) })), { ...first, id: `${first.id}-again` }];
  writeFileSync(join(folder, "stopped.json"), JSON.stringify({ ...report, cases }));
  return sealcheck("stopped", 1, ["report", "stopped.json"]);
}

const client = (flags) => ["run", "--seed", "7", "--notebook-client", `sealcheck reference notebook-client${flags}`];
const passing = sealcheck("passing", 0, [...client(""), "--quick"]);
// NC-31 is left out, so that the page has a requirement that was not judged.
const allButOne = ["NC-0*", "NC-1*", "NC-2*", "NC-30", "NW-*"].flatMap((glob) => ["--only", glob]);
const failing = sealcheck("failing", 1, [...client(" --defect accepts-fork"), "--quick", ...allButOne]);
const marked = withMarkup(failing.report);
const handshake = ["--handshake-client", "sealcheck reference handshake-client", "--only", "HW-01"];
const weak = sealcheck("weak", 0, ["run", "--seed", "7", ...handshake]);
const stopped = withStoppedCases(passing.report);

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
const scrolled = (page) => page.locator("html").evaluate((html) => html.scrollTop);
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

/** What a paste gives. */
async function pasted(page) {
  await page.locator("body").evaluate((body) => body.append(body.ownerDocument.createElement("textarea")));
  await page.locator("textarea").press("ControlOrMeta+v");
  return page.inputValue("textarea");
}

test("a requirement whose cases stopped at another's failure is neither unrun nor green", () =>
  visit(stopped.url, {}, async (page) => {
    assert.match(await page.innerText("#NC-07 .title"), /STOPPED$/);
    assert.match(await page.innerText("#NC-08 .title"), /PARTLY JUDGED$/);
    assert.equal(await page.locator(":is(#NC-07, #NC-08) .title.pass").count(), 0);
    await page.click("#NC-07 > summary");
    await page.click('#NC-07 a[href="#problem-NC-05"]');
    assert.ok(await page.locator("#problem-NC-05 .command").isVisible());
  }));

test("an inconclusive card names every requirement that its cause stopped", () =>
  visit(stopped.url, {}, async (page) => {
    const card = page.locator(".problem.inconclusive");
    assert.match(await card.locator("h3").innerText(), /NC-01, NC-02 could not be judged/);
    assert.deepEqual(await card.locator(".touched a").allTextContents(), ["NC-01", "NC-02"]);
  }));

test("a finding is one click to read", () =>
  visit(failing.url, {}, async (page) => {
    await page.locator("#first").getByRole("link", { name: "Read the finding" }).click();
    const title = page.locator(".finding[open] h4").first();
    assert.match(await title.innerText(), /^Broken rule NC-/);
    const { y } = await title.boundingBox();
    assert.ok(y >= 0 && y < DESKTOP.height / 2);
  }));

for (const clipboard of ["with", "without"]) {
  test(`a finding is one click to copy, ${clipboard} the clipboard API`, () =>
    visit(failing.url, {}, async (page) => {
      if (clipboard === "without") await page.evaluate(() => delete Object.getPrototypeOf(navigator).clipboard);
      const id = clipboard === "with" ? "NC-09" : "NW-01";
      await page.click(`#${id} > summary`);
      await page.locator(`#${id}`).getByRole("button", { name: "Copy the finding" }).click();
      await page.getByRole("button", { name: "Copied" }).waitFor();
      const saved = readFileSync(join(folder, failing.name, "findings", `${id}.md`), "utf8");
      assert.equal(await pasted(page), saved.replace(/^<!--.*-->\s+/, ""));
    }));
}

test("a case that passed shows what was sent", () => {
  const attacked = passing.report.cases.find(({ verdict, family, delivered }) => verdict === "pass" && family === "NC-07" && delivered);
  return visit(`${passing.url}#case-${attacked.id}`, {}, async (page) => {
    assert.match(await page.innerText(".case[open] .steps"), /<-- attack[^]* -> suite: /);
    assert.ok(readFileSync(join(folder, passing.name, "report.html")).length < 4096 * passing.report.cases.length);
  });
});

test("a weakness has a link of its own, and accuses nobody", () =>
  visit(`${weak.url}#problem-HW-01`, {}, async (page) => {
    const card = page.locator("#weaknesses #problem-HW-01");
    assert.equal(await card.getByRole("link", { name: "Link to this weakness" }).getAttribute("href"), "#problem-HW-01");
    assert.match(await card.innerText(), /There is nothing to fix in your code/);
    assert.doesNotMatch(await card.innerText(), /^(Expected|Received|Fix|WRONG)$/m);
    assert.equal(await page.locator("#problems").count(), 0);
    assert.match(await card.locator(".sequence").innerText(), /POST \S+\/key\s+\{"key":"owner's key"\}/);
  }));

test("Back returns to the filter, the open sections and the place", () =>
  visit(failing.url, {}, async (page) => {
    await page.getByRole("checkbox", { name: "fail" }).check();
    const link = page.locator('#NC-09 a[href="#problem-NC-09"]');
    if (await link.isHidden()) await page.click("#NC-09 > summary");
    await link.scrollIntoViewIfNeeded();
    const before = [await scrolled(page), await shownCases(page)];
    await link.click();
    await page.click('#scope a[href^="#N"]');
    assert.notDeepEqual(await shownCases(page), before[1]);
    await page.goBack();
    await page.goBack();
    assert.deepEqual([await scrolled(page), await shownCases(page)], before);
    assert.ok(await link.isVisible());
  }));

test("backticks are set as code", async () => {
  for (const run of [failing, stopped, weak]) {
    await visit(run.url, {}, async (page) => {
      await page.locator("pre, code, script").evaluateAll((all) => all.forEach((one) => one.remove()));
      assert.equal((await page.textContent("body")).match(/.*`.*/)?.[0], undefined);
    });
  }
});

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
    await page.getByRole("button", { name: "Copied" }).waitFor();
    assert.equal(await pasted(page), rerun);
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

/** The parts of diagrams that reach past their own edge, or past the screen's. */
const cutOff = (page) =>
  page.locator(".sequence, .chains, .actors span, .label, .label pre, .chains li").evaluateAll((all) =>
    all
      .filter((one) => one.scrollWidth > one.clientWidth + 1 || one.getBoundingClientRect().right > one.ownerDocument.documentElement.clientWidth)
      .map((one) => one.textContent),
  );

test("the page follows the colour scheme, and its diagrams fit a phone", async () => {
  for (const [run, problem] of [[failing, "NC-09"], [weak, "HW-01"]]) {
    for (const [size, viewport] of Object.entries({ desktop: DESKTOP, phone: PHONE })) {
      await visit(run.url, { viewport }, async (page) => {
        const card = page.locator(`#problem-${problem}`);
        await card.evaluate((details) => (details.open = true));
        for (const colorScheme of ["light", "dark"]) {
          await page.emulateMedia({ colorScheme });
          const ground = await page.locator("body").evaluate((body) => body.computedStyleMap().get("background-color") + "");
          assert.equal(Number(ground.match(/\d+/)[0]) < 128, colorScheme === "dark");
          if (screenshots) await page.screenshot({ path: join(screenshots, `${run.name}-${size}-${colorScheme}.png`), fullPage: true });
        }
        await openEverything(page);
        assert.equal(await page.locator("html").evaluate((html) => html.scrollWidth), viewport.width);
        assert.deepEqual(await cutOff(page), []);
      });
    }
  }
});
