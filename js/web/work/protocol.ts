// What the page and the worker that runs the program say to each other.
import type { Report } from "../../dist/rewriter/report.js";
import type { Command } from "../choices.js";

export type Files = ReadonlyMap<string, Blob>;

export interface Refusal {
  code: string;
  what: string;
  why: string;
  how: string;
  node?: string;
}

export interface Jobs {
  /** The locations of the model's external weights. */
  locate: (model: File) => Promise<string[]>;
  check: (files: Files, command: Command) => Promise<Answer>;
  lower: (files: Files, command: Command) => Promise<Answer>;
  /** The files include those that `lower` wrote. */
  verify: (files: Files, command: Command) => Promise<{ passed: boolean; text: string }>;
}

export interface Answer {
  report: Report;
  written?: Files;
}

export type Message = { progress: string } | { result: unknown } | { refusal: Refusal };

export function refusalOf(error: unknown): Refusal {
  if (typeof error === "object" && error !== null && "how" in error) {
    const { code, what, why, how, node } = error as Refusal;
    return { code, what, why, how, node };
  }
  return {
    code: "page.failed",
    what: "the work stopped in this browser",
    why: error instanceof Error ? error.message : String(error),
    how: "load the page again, or use the command line",
  };
}
