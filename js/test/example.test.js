import assert from "node:assert/strict";
import { test } from "node:test";
import { testPage } from "./page.js";

const page = await testPage();

async function statusAfterRun(fields) {
  for (const [label, value] of Object.entries(fields)) await page.getByLabel(label).fill(value);
  await page.getByRole("button").click();
  await page.waitForSelector("button:enabled");
  return page.getByRole("status").textContent();
}

test("the example page checks a split and plots it, or explains a refusal", async () => {
  await page.goto("/example/");
  await page.waitForSelector("button:enabled");
  assert.match(await statusAfterRun({ Shape: "64, 9", Axis: "1", Sizes: "4, 5" }), /^Correct: 2/);
  assert.equal(await page.locator("meter").count(), 4);
  assert.match(await statusAfterRun({ Sizes: "4, 4" }), /add up to 8/);
  assert.equal(await page.locator("meter").count(), 0);
});
