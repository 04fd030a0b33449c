// What the user has chosen, as typed, and the command line that says the same.
import { type Options, wordsOf } from "../dist/rewriter/command.js";

/** A command line's option, with the name of its input or dimension if it takes one. */
export interface Setting {
  option: string;
  name: string;
}

export interface Choice extends Setting {
  value: string;
}

/** Each setting is there at most once, and has a value. A flag's is "on". */
export type Choices = readonly Choice[];

export const FLAGS = ["flatten-io", "rest"];

export const isSame = (a: Setting, b: Setting) => a.option === b.option && a.name === b.name;

export function valueOf(choices: Choices, option: string, name = ""): string {
  return choices.find((choice) => isSame(choice, { option, name }))?.value ?? "";
}

export function withChoices(choices: Choices, changes: Choices): Choices {
  const kept = choices.filter((choice) => !changes.some((change) => isSame(change, choice)));
  return [...kept, ...changes.filter(({ value }) => value !== "")];
}

export interface Command {
  input: string;
  output: string;
  rest?: string;
  /** For `check` and `lower`. */
  options: string[];
  /** For `verify`. */
  pins: string[];
}

export function commandOf(model: string, choices: Choices): Command {
  const given = (option: string) => valueOf(choices, option).trim() || undefined;
  // The program judges the text, so a mistake gets the message that it would in a terminal.
  const pinsOf = (option: string) =>
    Object.fromEntries(
      choices
        .filter((choice) => choice.option === option && choice.value.trim() !== "")
        .map(({ name, value }) => [name, value.trim().replace(/\s*,\s*|\s+/g, ",")]),
    );
  const pins = { dim: pinsOf("dim"), shape: pinsOf("shape"), value: pinsOf("value") };
  const target = given("target");
  const options = wordsOf({
    ...pins,
    target: target === "onnx" ? undefined : target,
    flattenIo: given("flatten-io") !== undefined,
    length: pinsOf("length"),
    keepdims: given("keepdims"),
    maxUnroll: given("max-unroll"),
  } as unknown as Options);

  const input = model.startsWith("-") ? `./${model}` : model;
  const stem = input.replace(/\.onnx$/i, "");
  const rest = given("rest") && `${stem}.rest.onnx`;
  const restWords = rest ? ["--rest", rest] : [];
  return {
    input,
    output: `${stem}.${target && target !== "onnx" ? target : "lowered"}.onnx`,
    rest,
    options: [...options, ...restWords],
    pins: [...wordsOf(pins as unknown as Options), ...restWords],
  };
}

export const lowerWords = ({ input, output, options }: Command) => [
  "lower",
  input,
  "-o",
  output,
  ...options,
];

/** A terminal obeys a pasted control character even inside quotes, so those are escaped. */
function quoted(word: string): string {
  if (/^[\w.,:/+=-]+$/.test(word)) return word;
  if (!/\p{C}/u.test(word)) return `'${word.replaceAll("'", "'\\''")}'`;
  const escaped = (text: string) =>
    Array.from(
      new TextEncoder().encode(text),
      (byte) => `\\${byte.toString(8).padStart(3, "0")}`,
    ).join("");
  return `$'${word.replace(/[\p{C}'\\]/gu, escaped)}'`;
}

/** For a POSIX shell. */
export function commandLine(command: Command): string {
  return ["cleave", ...lowerWords(command)].map(quoted).join(" ");
}
