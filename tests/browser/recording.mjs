// Audits a HAR file that Chromium's developer tools wrote.
//
// Usage: node recording.mjs PATH_TO_SEALCHECK
// CHROMIUM names the browser's program, if that is not /usr/bin/chromium.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import process from "node:process";
import { test } from "node:test";
import { chromium } from "playwright-core";

const program = resolve(process.argv[2]);

/** Opens the developer tools on `page`. Gives a function that saves what they have seen, as their menu does. */
async function watch(context, page, profile) {
  const host = `127.0.0.1:${readFileSync(join(profile, "DevToolsActivePort"), "utf8").split("\n")[0]}`;
  const { targetInfo } = await (await context.newCDPSession(page)).send("Target.getTargetInfo");
  const tools = await context.newPage();
  await tools.goto(`http://${host}/devtools/inspector.html?panel=network&ws=${host}/devtools/page/${targetInfo.targetId}`);
  const log = await tools.evaluateHandle(`import("./models/logs/logs.js").then((it) => it.NetworkLog.NetworkLog)`);
  const hasSeen = (url) => log.evaluate((it, url) => it.instance().requests().some((it) => it.url() === url), url);
  await tools.waitForSelector(".network-log-grid");
  while (!(await hasSeen(page.url()))) await page.reload();
  return async () => {
    while (!(await hasSeen(`${page.url()}?end`))) await page.evaluate("fetch('?end').then((it) => it.text())");
    return log.evaluate(async (it) => {
      const [har, common] = await Promise.all([import("./models/har/har.js"), import("./core/common/common.js")]);
      const progress = new common.Progress.CompositeProgress(new common.Progress.Progress());
      return har.Writer.Writer.harStringForRequests(it.instance().requests(), { sanitize: true }, progress);
    });
  };
}

/** Makes a notebook from `page`, appends an entry with each nonce, and reads them. */
async function write(page, base, nonces) {
  const [id, read, write] = [16, 32, 32].map((length) => randomBytes(length).toString("hex"));
  const hash = (text) => createHash("sha256").update(text).digest("hex");
  const call = (path, body) => {
    const headers = { Authorization: `Bearer ${write}`, "Content-Type": "application/json" };
    const options = { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) };
    return page.evaluate(async (request) => (await fetch(...request)).json(), [`${base}/v1/notebooks${path}`, options]);
  };
  let { head } = await call("", { id, read_hash: hash(read), write_hash: hash(write) });
  for (const nonce of nonces) {
    const place = { sequence: head.sequence + 1, previous_hash: head.hash };
    const content = { nonce: nonce.toString("base64"), ciphertext: randomBytes(30).toString("base64") };
    head = (await call(`/${id}/notes`, { version: 1, id: randomBytes(16).toString("hex"), ...place, ...content })).receipt ?? head;
  }
  await call(`/${id}/notes?after=0`);
}

test("what the developer tools save is judged", { timeout: 90_000 }, async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "sealcheck-browser-"));
  const server = spawn(program, ["reference", "notebook-server"], { env: { ...process.env, PORT: "0" } });
  const context = await chromium.launchPersistentContext(folder, {
    executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
    args: ["--remote-debugging-port=0", "--remote-allow-origins=*"],
  });
  t.after(async () => {
    server.kill();
    await context.close();
    rmSync(folder, { recursive: true });
  });
  const base = String(await once(server.stderr, "data")).match(/http:\S+/)[0];
  const page = await context.newPage();
  await page.goto(`${base}/v1/notebooks`);
  const save = await watch(context, page, folder);
  const audit = async () => {
    writeFileSync(join(folder, "saved.har"), await save());
    const options = { cwd: folder, encoding: "utf8", env: { ...process.env, GITHUB_ACTIONS: "" } };
    return spawnSync(program, ["audit", "saved.har"], options);
  };

  await write(page, base, [randomBytes(12), randomBytes(12), randomBytes(12)]);
  const sound = await audit();
  assert.equal(JSON.parse(readFileSync(join(folder, "saved.har"), "utf8")).log.creator.name, "WebInspector");
  assert.equal(sound.status, 0, sound.stdout + sound.stderr);
  assert.match(sound.stdout, /pass +NS-09[^]*pass +NC-04/);

  await page.goto(`${base}/v1/notebooks`);
  await write(page, base, Array(2).fill(randomBytes(12)));
  const faulty = await audit();
  assert.equal(faulty.status, 1, faulty.stdout + faulty.stderr);
  assert.match(faulty.stdout, /FAIL NC-04/);
});
