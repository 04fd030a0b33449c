// Times Cleave in Chromium beside onnxruntime-web and plain copies, and prints a Markdown table.
// It reads the workloads that bench/webgpu/export.py prints.
import { text } from "node:stream/consumers";
import { parseArgs } from "node:util";
import { openPage } from "../tools/browser.js";

const { values } = parseArgs({
  options: {
    only: { type: "string", default: "" },
    rounds: { type: "string", default: "7" },
    "no-peers": { type: "boolean", default: false },
    "show-failures": { type: "boolean", default: false },
  },
});
/** @type {(import("./page.js").Workload & { name: string })[]} */
const workloads = JSON.parse(await text(process.stdin));
const options = { rounds: Number(values.rounds), withPeers: !values["no-peers"] };

/** @param {(string | number | undefined)[]} cells */
function printRow(cells) {
  const shown = cells.map((cell) =>
    typeof cell === "number" ? cell.toPrecision(3) : (cell ?? "-"),
  );
  console.log(`| ${shown.join(" | ")} |`);
}

/** @param {number[]} ratios */
const geometricMean = (ratios) => ratios.reduce((a, b) => a * b ** (1 / ratios.length), 1);

const { page, close } = await openPage();
try {
  const path = "/bench/page.js";
  const adapter = await page.evaluate(async (path) => (await import(path)).adapter(), path);
  console.log(`Adapter: ${adapter}. Milliseconds; medians of ${options.rounds} rounds.\n`);
  const header = ["Workload", "Prepared", "One call", "Copy shader", "Buffer copy", "ORT"];
  header.push("ORT JSEP", "Copy shader / prepared", "Faster ORT / one call");
  printRow(header);
  printRow(header.map(() => "---"));
  const gains = [];
  for (const workload of workloads.filter(({ name }) => new RegExp(values.only).test(name))) {
    const { times, failures } = await page.evaluate(
      async ({ path, workload, options }) => (await import(path)).measure(workload, options),
      { path, workload, options },
    );
    const { prepared, oneCall, copyShader, bufferCopy, ort, ortJsep } = times;
    const gain =
      ort || ortJsep ? Math.min(ort ?? Infinity, ortJsep ?? Infinity) / oneCall : undefined;
    if (gain) gains.push(gain);
    const ratios = [copyShader / prepared, gain];
    printRow([workload.name, prepared, oneCall, copyShader, bufferCopy, ort, ortJsep, ...ratios]);
    if (values["show-failures"]) console.error(failures);
    // A failure can leave onnxruntime unusable.
    await page.reload();
  }
  if (gains.length > 0) {
    const mean = geometricMean(gains).toPrecision(3);
    console.log(`\nGeometric mean over the ${gains.length} that onnxruntime-web runs: ${mean}x`);
  }
} finally {
  await close();
}
