// Serves a folder on this machine only, and opens it in headless Chromium with WebGPU.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import sirv from "sirv";

export const PACKAGE_FOLDER = fileURLToPath(new URL("..", import.meta.url));

/** @param {string} folder */
export async function serve(folder) {
  const files = sirv(folder, { dev: true });
  const server = createServer((request, response) => {
    // Isolation gives pages a precise clock.
    response.setHeader("Cross-Origin-Opener-Policy", "same-origin");
    response.setHeader("Cross-Origin-Embedder-Policy", "require-corp");
    if (request.url !== "/") return files(request, response);
    response.setHeader("Content-Type", "text/html").end("<!doctype html><title>Cleave</title>");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { server, url: `http://127.0.0.1:${port}/` };
}

/** Opens a blank page from which the folder's files can be imported. */
export async function openPage(folder = PACKAGE_FOLDER) {
  const executablePath =
    process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  // Without a GPU, this flag lets Chromium offer its software adapter.
  const browser = await chromium.launch({ executablePath, args: ["--enable-unsafe-webgpu"] });
  const { server, url } = await serve(folder);
  const page = await browser.newPage({ baseURL: url });
  await page.goto("/");
  const close = async () => {
    await browser.close();
    server.close();
  };
  return { page, close };
}
