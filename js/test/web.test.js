// The page, as a user works it, on a host that sets no headers. `make site` builds it.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { SITE_FOLDER, openPage } from "../tools/browser.js";

// From the folder above, as a site that is not at its host's root.
const { page, close } = await openPage(join(SITE_FOLDER, ".."), { isolates: false });
const folder = mkdtempSync(join(tmpdir(), "cleave-"));
after(async () => {
  await close();
  rmSync(folder, { recursive: true });
});
const root = join(SITE_FOLDER, "../..");
const env = { ...process.env, PYTHONPATH: `${root}:${root}/tests` };
execFileSync("python", ["-m", "wasm.page_models"], { cwd: folder, env });
page.setDefaultTimeout(40_000);
const faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.context().on("request", (request) => {
  const isOwn = /^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url());
  if (request.method() !== "GET" || !isOwn) faults.push(request.url());
});

const button = (name) => page.getByRole("button", { name });
const says = (name) =>
  page.locator("[role=status]:not(.stale)").getByRole("heading", { name }).waitFor();

async function choose(name, ...files) {
  const chooser = page.waitForEvent("filechooser");
  await button(name).press("Enter");
  await (await chooser).setFiles(files.map((file) => join(folder, file)));
}

async function open(...files) {
  await page.goto("/site/");
  await choose("Choose files", ...files);
}

async function verified() {
  await button("Verify").press("Enter");
  return page.locator(".verification").textContent();
}

/** Runs the page's command line natively, and compares each download with its file. */
async function assertDownloadsAreNative(count) {
  spawnSync("bash", ["-c", await page.locator(".command code").textContent()], { cwd: folder });
  const links = await page.getByRole("link", { name: "Download" }).all();
  assert.equal(links.length, count);
  for (const link of links) {
    const [download] = await Promise.all([page.waitForEvent("download"), link.press("Enter")]);
    const expected = readFileSync(join(folder, download.suggestedFilename()));
    assert.ok(expected.equals(readFileSync(await download.path())));
  }
}

async function tryExample(name) {
  writeFileSync(
    join(folder, `${name}.onnx`),
    readFileSync(join(SITE_FOLDER, `examples/${name}.onnx`)),
  );
  await page.goto("/site/");
  await button(name).press("Enter");
}

test("by keyboard, a remedy makes a loop fit, and the result verifies", async () => {
  await tryExample("recurrent");
  await says("It does not fit qnn yet");
  await page.locator(".diagnostics input").first().focus();
  await page.keyboard.type("3\n");
  await says("It fits qnn");
  assert.equal(await page.evaluate(() => document.activeElement.ariaLabel), "Answer");
  await page.getByRole("img", { name: /^Before: .*Loop/ }).waitFor();
  await assertDownloadsAreNative(1);
  assert.match(await verified(), /^Same results, bit for bit/);

  await page.getByLabel("size of steps").fill("three");
  await says(/--dim: expected NAME=N/);
});

test("a cut gives two models, and a picture of both", async () => {
  await tryExample("detector");
  await button("Cut in two").press("Enter");
  await says("It fits rknn, in two parts");
  await page.locator("figure.after").getByText("The rest, in onnxruntime").waitFor();
  await assertDownloadsAreNative(2);
});

test("missing weights can be added, and names stay text", async () => {
  await open("it's external.onnx");
  await says("The weights file 'data/w.bin' is missing");
  await choose("Add the weights", "data/w.bin");
  await says("It fits");
  const name = "<img src=x onerror=a()>";
  await page.locator(".inputs").getByText(name).first().waitFor();
  await page.getByLabel(`size of ${name}`).fill("2");
  await page.locator(".command").getByText("=2").waitFor();
  await says("It fits");
  await assertDownloadsAreNative(1);
  assert.match(await verified(), /^Same results/);
  assert.equal(await page.locator("main img").count(), 0);
});

test("weights past the limit of verification are refused there", async () => {
  writeFileSync(join(folder, "w.bin"), readFileSync(join(folder, "data/w.bin")));
  truncateSync(join(folder, "w.bin"), 6e8);
  await open("it's external.onnx", "w.bin");
  assert.match(await verified(), /^The model has 600 MB, and this page verifies up to 500 MB/);
});

test("weights files of one name are not taken for each other", async () => {
  await open("twins.onnx", "a/w.bin", "b/w.bin");
  await says("The weights files 'a/w.bin' and 'b/w.bin' have the same name");
});

test("the command line has no control characters from a model", async () => {
  await open("keys.onnx");
  await page.getByLabel("size of it's").fill("2");
  await page.locator(".command").getByText("=2").waitFor();
  assert.match(await page.locator(".command code").textContent(), /^[ -~]+$/);
  await says("It fits");
  await assertDownloadsAreNative(1);
});

test("a dropped file that is no model gets the program's message", async () => {
  writeFileSync(join(folder, "page.onnx"), "<!doctype html>");
  const { error } = JSON.parse(
    spawnSync("cleave", ["check", "page.onnx", "--json"], { cwd: folder }).stdout,
  );
  await page.goto("/site/");
  await button("Choose files").waitFor();
  await page.evaluate(() => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File(["<!doctype html>"], "page.onnx"));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
  });
  await says(error.what);
});

test("a model past the limit is refused, and a large one is written when asked", async () => {
  writeFileSync(join(folder, "huge.onnx"), "");
  truncateSync(join(folder, "huge.onnx"), 3e9);
  await open("huge.onnx");
  await says("The model has 3 GB, and this page takes up to 1.5 GB");
  await choose("Another model", "large.onnx");
  await button("Write the result").press("Enter");
  await page.getByRole("link", { name: "Download" }).waitFor();
  await assertDownloadsAreNative(1);
});

test("the deepest nesting fits in a worker's stack", async () => {
  for (const file of ["nested.onnx", "calls.onnx"]) {
    await open(file);
    await says("It fits");
    await page.getByRole("img", { name: /^After/ }).waitFor();
  }
});

test("work can be cancelled, and 10,000 nodes give a small picture in a narrow window", async () => {
  await page.setViewportSize({ width: 360, height: 700 });
  await open("endless.onnx");
  await button("Verify").press("Enter");
  await button("Cancel").press("Enter");
  await choose("Another model", "chain.onnx");
  await page.getByLabel("Find a place").fill("s1200");
  await page.getByRole("img", { name: /^After: Split/ }).waitFor();
  await page.locator("figure.before title").getByText("s1200").waitFor({ state: "attached" });
  assert.ok((await page.locator(".box").count()) < 50);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  assert.equal(page.workers().length, 1);
});

test("the second page checks a split and plots it, or explains a refusal", async () => {
  async function statusAfterRun(fields) {
    for (const [label, value] of Object.entries(fields)) await page.getByLabel(label).fill(value);
    await button("Run").click();
    await page.waitForSelector("button:enabled");
    return page.getByRole("status").textContent();
  }
  await page.getByRole("link", { name: "WebGPU kernel" }).click();
  await page.waitForSelector(".kernel button:enabled");
  assert.match(await statusAfterRun({ Shape: "64, 9", Axis: "1", Sizes: "4, 5" }), /^Correct: 2/);
  assert.equal(await page.locator("meter").count(), 4);
  assert.match(await statusAfterRun({ Sizes: "4, 4" }), /add up to 8/);
  assert.equal(await page.locator("meter").count(), 0);
});

test("nothing was sent anywhere, and no script failed", () => assert.deepEqual(faults, []));
