// Serves a folder on this machine only, and opens it in headless Chromium with WebGPU.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import sirv from "sirv";

export const PACKAGE_FOLDER = fileURLToPath(new URL("..", import.meta.url));
export const SITE_FOLDER = fileURLToPath(new URL("../../build/site", import.meta.url));

/** Isolation gives pages a precise clock, and a blank one at the root. A plain host has none.
 * @param {string} folder */
export async function serve(folder, { isolates = true, port = 0 } = {}) {
  const files = sirv(folder, { dev: true });
  const server = createServer((request, response) => {
    if (!isolates) return files(request, response);
    response.setHeader("Cross-Origin-Opener-Policy", "same-origin");
    response.setHeader("Cross-Origin-Embedder-Policy", "require-corp");
    if (request.url !== "/") return files(request, response);
    response.setHeader("Content-Type", "text/html").end("<!doctype html><title>Cleave</title>");
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const address = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { server, url: `http://127.0.0.1:${address.port}/` };
}

/** Opens a blank page from which the folder's files can be imported. */
export async function openPage(folder = PACKAGE_FOLDER, { isolates = true } = {}) {
  const executablePath =
    process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  // Without a GPU, this flag lets Chromium offer its software adapter.
  const browser = await chromium.launch({ executablePath, args: ["--enable-unsafe-webgpu"] });
  const { server, url } = await serve(folder, { isolates });
  const page = await browser.newPage({ baseURL: url });
  if (isolates) await page.goto("/");
  const close = async () => {
    await browser.close();
    server.close();
  };
  return { page, close };
}
