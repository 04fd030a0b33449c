import { PACKAGE_FOLDER, serve } from "./browser.js";

const { url } = await serve(PACKAGE_FOLDER);
console.log(`Open ${url}example/ in a browser that has WebGPU. Ctrl+C stops the server.`);
