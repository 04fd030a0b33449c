// Options as a command line, and the program's answer as a report.
import { CleaveError, badArgument } from "../error.js";
import type { Outcome } from "./folder.js";
import type { Diagnostic, Report } from "./report.js";

type Scalar = number | bigint | boolean;

/** Each is the command line's option of that name. */
export interface Options {
  target?: string;
  /** Moves what the target cannot run into a second model. */
  rest?: boolean;
  /** Replaces list inputs and outputs with tensors. */
  flattenIo?: boolean;
  /** The lengths of list inputs and outputs. */
  length?: Record<string, number>;
  /** The sizes of symbolic dimensions. */
  dim?: Record<string, number>;
  /** The whole shapes of inputs. */
  shape?: Record<string, readonly number[]>;
  /** Inputs that become constants, in row-major order. */
  value?: Record<string, Scalar | ArrayLike<Scalar>>;
  keepdims?: "spec" | "onnxruntime";
  maxUnroll?: number;
}

const PINS = ["length", "dim", "shape", "value"] as const;
export const OPTION_NAMES = ["target", "rest", "flattenIo", ...PINS, "keepdims", "maxUnroll"];

function listText(value: Scalar | ArrayLike<Scalar>): string {
  const items = typeof value === "object" && value !== null ? Array.from(value) : [value];
  return items.map((item) => (Object.is(item, -0) ? "-0.0" : String(item))).join(",");
}

/** `rest` needs a path, so it is the caller's to add. */
export function wordsOf(options: Options): string[] {
  const words: string[] = [];
  if (options.target !== undefined) words.push("--target", options.target);
  if (options.flattenIo) words.push("--flatten-io");
  for (const option of PINS) {
    const pins = options[option] ?? {};
    if (typeof pins !== "object" || Symbol.iterator in pins) {
      throw badArgument(`${option} is not a plain object`, "one with a member for each name");
    }
    for (const [name, value] of Object.entries<Parameters<typeof listText>[0]>(pins)) {
      const pin = `${name}=${listText(value)}`;
      words.push(...(name.startsWith("-") ? [`--${option}=${pin}`] : [`--${option}`, pin]));
    }
  }
  if (options.keepdims !== undefined) words.push("--keepdims", options.keepdims);
  if (options.maxUnroll !== undefined) words.push("--max-unroll", String(options.maxUnroll));
  return words.map(String);
}

/** Of a run with --json. Throws the program's refusal. */
export function reportOf({ output, errors }: Outcome): Report {
  if (output === "") throw badArgument(errors.split("\n")[0], "as `onnx-cleave lower --help` says");
  const answer = JSON.parse(output) as (Report & { command?: string }) | { error: Diagnostic };
  if ("error" in answer) {
    const { code, what, why, how, node } = answer.error;
    throw new CleaveError(code, what, why, how, node);
  }
  // These speak of the program's files, which the caller does not see.
  delete answer.command;
  for (const remedy of answer.remedies) if (remedy.option === "rest") remedy.value = "PATH";
  return answer;
}
