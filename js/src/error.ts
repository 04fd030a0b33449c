/** A refusal: a stable `code`, `what` went wrong, `why` it matters and `how` to fix it. */
export class CleaveError extends Error {
  override readonly name = "CleaveError";

  constructor(
    readonly code: string,
    readonly what: string,
    readonly why: string,
    readonly how: string,
    /** The path to the model's node that is at fault, or "". */
    readonly node = "",
  ) {
    super(`${what} [${code}]${node && `\n  node: ${node}`}\n  why:  ${why}\n  how:  ${how}`);
  }
}

export function badArgument(what: string, expected: string): CleaveError {
  return new CleaveError("js.bad-argument", what, `it must be ${expected}`, "correct the call");
}

/** Refuses a misspelt name, which would otherwise be ignored in favour of a default. */
export function checkKeys(name: string, object: unknown, known: readonly string[]): void {
  if (typeof object !== "object" || object === null) {
    throw badArgument(`${name} is ${String(object)}`, "an object");
  }
  const unknown = Object.keys(object).find((key) => !known.includes(key));
  if (unknown !== undefined) {
    throw badArgument(`${name} has the key '${unknown}'`, `one of ${known.join(", ")}`);
  }
}
