import { badArgument } from "./error.js";

export type Integer = number | bigint;
export type Integers = ArrayLike<Integer>;

export function integer(name: string, value: unknown, minimum = -Infinity): number {
  const number = typeof value === "bigint" ? Number(value) : value;
  if (Number.isSafeInteger(number) && (number as number) >= minimum) return number as number;
  const range = minimum === -Infinity ? "within 2^53 of zero" : `from ${minimum} to 2^53`;
  throw badArgument(`${name} is the ${typeof value} ${String(value)}`, `an integer ${range}`);
}

export function integers(name: string, values: unknown): number[] {
  if (!Array.isArray(values) && !ArrayBuffer.isView(values)) {
    throw badArgument(`${name} is ${String(values)}`, "an array of integers");
  }
  const entry = `an entry of ${name}`;
  return Array.from(values as ArrayLike<unknown>, (value) => integer(entry, value));
}
