import { SITE_FOLDER, serve } from "./browser.js";

const { url } = await serve(SITE_FOLDER, { isolates: false, port: Number(process.argv[2] ?? 0) });
console.log(`Open ${url} in a browser. Ctrl+C stops the server.`);
