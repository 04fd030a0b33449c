// `onnx-cleave/lower`: the program's `lower` and `check`, for models in memory.
import { badArgument, checkKeys } from "./error.js";
import { OPTION_NAMES, type Options, reportOf, wordsOf } from "./rewriter/command.js";
import { type Chunks, type Data, Folder } from "./rewriter/folder.js";
import type { Report } from "./rewriter/report.js";

export { CleaveError } from "./error.js";
export type { Diagnostic, ModelInput, Remedy, Report, Rest } from "./rewriter/report.js";

export interface LowerOptions<Kind extends Data = Data> extends Options {
  /** External weights, by the locations that the model gives them. */
  weights?: Record<string, Kind>;
}

export interface Lowered<Kind extends Data> {
  model: Kind;
  /** The model to run after that one, if `rest` asked for it. */
  rest?: Kind;
  /** The external weights of both, by their locations. */
  weights: Record<string, Kind>;
  report: Report;
}

const [MODEL, LOWERED, REST] = ["cleave-input.onnx", "lowered.onnx", "rest.onnx"];

async function run(words: string[], model: Data, options: LowerOptions) {
  checkKeys("options", options, [...OPTION_NAMES, "weights"]);
  const files = new Map([[MODEL, model]]);
  for (const [location, data] of Object.entries(options.weights ?? {})) {
    if (/(^|\/)(\.\.|\.?$)/.test(location) || [MODEL, LOWERED, REST].includes(location)) {
      throw badArgument(`weights has the key '${location}'`, "a file's path beside the model");
    }
    files.set(location, data);
  }
  for (const [name, data] of files) {
    if (data instanceof Uint8Array || data instanceof Blob) continue;
    const role = name === MODEL ? "the model" : `weights['${name}']`;
    throw badArgument(
      `${role} is ${Object.prototype.toString.call(data)}`,
      "a Uint8Array or a Blob",
    );
  }
  words.push(MODEL, "--json", ...wordsOf(options), ...(options.rest ? ["--rest", REST] : []));
  const outcome = await (await Folder.open(files)).run(words);
  return { report: reportOf(outcome), written: outcome.written };
}

function joined(chunks: Chunks): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(chunks.reduce((total, chunk) => total + chunk.length, 0));
  chunks.reduce((start, chunk) => (bytes.set(chunk, start), start + chunk.length), 0);
  return bytes;
}

/** Lowers all that can be lowered; the report lists what remains. Rejects an invalid model. */
export function lower(model: Blob, options?: LowerOptions<Blob>): Promise<Lowered<Blob>>;
export function lower(
  model: Uint8Array,
  options?: LowerOptions<Uint8Array>,
): Promise<Lowered<Uint8Array>>;
export async function lower(model: Data, options: LowerOptions = {}): Promise<Lowered<Data>> {
  const { report, written } = await run(["lower", "-o", LOWERED], model, options);
  const files = [...written].map(([name, chunks]): [string, Data] => [
    name,
    model instanceof Blob ? new Blob(chunks) : joined(chunks),
  ]);
  const { [LOWERED]: lowered, [REST]: rest, ...weights } = Object.fromEntries(files);
  // The parts of a model that is cut have copies of their own.
  if (!report.rest?.cut) Object.assign(weights, options.weights);
  return { model: lowered, ...(rest && { rest }), weights, report };
}

/** The report that `lower` would give. */
export async function check(model: Data, options: LowerOptions = {}): Promise<Report> {
  return (await run(["check"], model, options)).report;
}
