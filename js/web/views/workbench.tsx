// One model: runs the program whenever a choice changes, and lays out what it says.
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { CleaveError } from "../../dist/error.js";
import type { Report } from "../../dist/rewriter/report.js";
import { type Choices, type Command, commandOf } from "../choices.js";
import { MOST_BYTES, type Source, folderOf, sizeText, totalSize } from "../source.js";
import type { Answer, Files } from "../work/protocol.js";
import { type Run, useTask } from "../work/task.js";
import { Findings, Refused, Verdict } from "./answer.js";
import { FileButton, Progress } from "./parts.js";
import { Picture } from "./picture.js";
import { Results } from "./results.js";
import { Settings } from "./settings.js";

/** A larger model is only checked, until the user asks for the result. */
const MOST_WRITTEN_UNASKED = 64e6;
const MILLISECONDS_BETWEEN_KEYS = 250;

export interface Outcome extends Answer {
  /** Those that the program was given. */
  files: Files;
  command: Command;
}

function checkSize(what: string, bytes: number) {
  if (bytes <= MOST_BYTES) return;
  throw new CleaveError(
    "page.too-large",
    `${what} has ${sizeText(bytes)}, and this page takes up to ${sizeText(MOST_BYTES)}`,
    "a browser has to hold the result in memory",
    "use the command line, which streams the weights",
  );
}

interface Props {
  source: Source;
  choices: Choices;
  choose: (changes: Choices) => void;
  open: (files: File[]) => void;
  addWeights: (files: File[]) => void;
}

export function Workbench({ source, choices, choose, open, addWeights }: Props) {
  const { model } = source;
  const command = useMemo(() => commandOf(model.name, choices), [model, choices]);
  const task = useTask<Outcome>();
  const { state } = task;
  const locations = useRef<string[] | undefined>(undefined);
  const answer = useRef<HTMLElement>(null);
  // What is on show stays while the next answer is worked out.
  const [outcome, setOutcome] = useState<Outcome>();
  const [report, setReport] = useState<Report>();
  useEffect(() => {
    if (state.is === "done") setReport(state.result.report);
    if (state.is !== "busy") setOutcome(state.is === "done" ? state.result : undefined);
  }, [state]);

  async function work(run: Run, isAsked: boolean): Promise<Outcome> {
    checkSize("the model", model.size);
    if (locations.current)
      await new Promise((resume) => setTimeout(resume, isAsked ? 0 : MILLISECONDS_BETWEEN_KEYS));
    locations.current ??= await run("locate", model);
    const files = folderOf(source, locations.current);
    const bytes = totalSize(command.rest ? files.values() : [model]);
    const writes = isAsked || bytes <= MOST_WRITTEN_UNASKED;
    if (writes) checkSize("with the weights that a cut copies, the result", bytes);
    return { files, command, ...(await run(writes ? "lower" : "check", files, command)) };
  }
  const start = (isAsked: boolean) =>
    task.start(isAsked ? "lowering" : "checking", (run) => work(run, isAsked));
  useEffect(() => start(false), [source, JSON.stringify(command)]);

  // The control that was used is about to go, and the keyboard must not lose its place.
  const keepPlace = () => answer.current!.focus({ preventScroll: true });
  useEffect(keepPlace, []);
  const isStale = state.is !== "done" || state.result !== outcome;
  return (
    <div class="workbench">
      <div class="file">
        <h1>{model.name}</h1>
        <span class="quiet">{sizeText(model.size)}</span>
        <FileButton take={open}>Another model</FileButton>
      </div>
      <Settings report={report} choices={choices} choose={choose} />
      <div class="outcome">
        <section
          class="answer"
          aria-label="Answer"
          tabIndex={-1}
          ref={answer}
          aria-busy={state.is === "busy"}
        >
          <div role="status" class={isStale && outcome ? "stale" : ""}>
            {outcome && <Verdict report={outcome.report} />}
            {state.is === "refused" && (
              <Refused
                refusal={state.refusal}
                addWeights={(files) => (keepPlace(), addWeights(files))}
              />
            )}
            {state.is === "cancelled" && (
              <div class="verdict">
                <h2>Cancelled</h2>
                <p>
                  <button onClick={() => (keepPlace(), start(false))}>Start again</button>
                </p>
              </div>
            )}
          </div>
          {state.is === "busy" && (
            <Progress text={state.progress} cancel={() => (keepPlace(), task.stop("cancelled"))} />
          )}
        </section>
        {outcome && (
          <div class={isStale ? "stack stale" : "stack"} inert={isStale}>
            <Findings report={outcome.report} apply={(changes) => (keepPlace(), choose(changes))} />
            <Results outcome={outcome} write={() => (keepPlace(), start(true))} />
          </div>
        )}
      </div>
      {outcome?.written && outcome.report.changed && (
        <Picture outcome={outcome} isStale={isStale} />
      )}
    </div>
  );
}
