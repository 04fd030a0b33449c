// The program's JSON, which docs/cli.md explains.

export interface Diagnostic {
  code: string;
  what: string;
  why: string;
  how: string;
  file: string;
  /** The path to the node in the original, or "". */
  node: string;
}

/** An input of the original, before any pin. */
export interface ModelInput {
  name: string;
  type: string;
  /** Each extent is fixed, named or unknown. Null if not even the rank is declared. */
  shape: (number | string | null)[] | null;
  sequence: boolean;
  optional: boolean;
  default: boolean;
}

/** An option to add, as in `--OPTION NAME=VALUE`. In `value`, N and X are the user's to choose. */
export interface Remedy {
  option: string;
  name: string;
  value: string;
  /** Whether it is part of what to try next, or only another way. */
  needed: boolean;
}

export interface Rest {
  /** If not, the rest only hands each output on. */
  cut: boolean;
  causes: Diagnostic[];
  crossing: { name: string; type: string; shape: (number | null)[] | null }[];
  engine_nodes: number;
  rest_nodes: number;
  engine_bytes: number;
  rest_bytes: number;
  engine_share: number;
}

export interface Report {
  /** Whether the target runs the result, as exit status 0 says. */
  complete: boolean;
  target: string;
  changed: boolean;
  inputs: ModelInput[];
  operators: { op: string; before: number; after: number }[];
  sequences: { name: string; node: string; form: string; advice: string }[];
  notes: Diagnostic[];
  remaining: Diagnostic[];
  remedies: Remedy[];
  rest?: Rest;
}
