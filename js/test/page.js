import { after } from "node:test";
import { openPage } from "../tools/browser.js";

/** A page that stays open for the tests of one file. Its global `t` is in-page.js. */
export async function testPage() {
  const { page, close } = await openPage();
  after(close);
  await page.evaluate(async () => void (globalThis.t = await import("/test/in-page.js")));
  return page;
}
