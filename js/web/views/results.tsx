// The files to take away, their verification, and the command line that makes the same ones.
import { useEffect, useRef, useState } from "preact/hooks";
import { commandLine } from "../choices.js";
import { checkVerifiable, sizeText } from "../source.js";
import { useTask } from "../work/task.js";
import { Progress, Reason, sentence } from "./parts.js";
import type { Outcome } from "./workbench.js";

function Download({ name, blob, isPrimary }: { name: string; blob: Blob; isPrimary: boolean }) {
  const [url, setUrl] = useState<string>();
  useEffect(() => {
    const made = URL.createObjectURL(blob);
    setUrl(made);
    return () => URL.revokeObjectURL(made);
  }, [blob]);
  return (
    <a class={isPrimary ? "button primary" : "button"} href={url} download={name}>
      Download {name} <small>{sizeText(blob.size)}</small>
    </a>
  );
}

function CommandLine({ text }: { text: string }) {
  const [copied, setCopied] = useState("");
  const line = useRef<HTMLElement>(null);
  async function copy() {
    // Without HTTPS there is no clipboard, and the selection is there for Ctrl+C.
    getSelection()!.selectAllChildren(line.current!);
    await navigator.clipboard?.writeText(text).then(() => setCopied(text));
  }
  return (
    <div class="command">
      <code ref={line}>
        {text
          .split(" ")
          .flatMap((word) => [" ", <span>{word}</span>])
          .slice(1)}
      </code>
      <button aria-live="polite" onClick={() => void copy()}>
        {copied === text ? "Copied" : "Copy"}
      </button>
    </div>
  );
}

export function Results({ outcome, write }: { outcome: Outcome; write: () => void }) {
  const { files, written, command, report } = outcome;
  const verification = useTask<{ passed: boolean; text: string }>();
  const { state } = verification;
  useEffect(() => verification.stop("idle"), [outcome]);
  const button = useRef<HTMLButtonElement>(null);
  const verify = () =>
    verification.start("verifying", async (run) => {
      checkVerifiable(files.values());
      return run("verify", new Map([...files, ...written!]), command);
    });
  const shared = report.rest?.cut ? [] : [...files.keys()].slice(1);
  const isRests = (name: string) => Number(name.includes(".rest.onnx"));
  const names = [...(written?.keys() ?? [])].sort().sort((a, b) => isRests(a) - isRests(b));
  return (
    <section class="card results" aria-label="Result">
      <h2>{report.complete ? "Result" : "Result so far"}</h2>
      <div class="controls">
        {!written && (
          <button class="primary" onClick={write}>
            Write the result
          </button>
        )}
        {names.map((name) => (
          <Download key={name} name={name} blob={written!.get(name)!} isPrimary={report.complete} />
        ))}
        {written && (
          <button ref={button} onClick={verify}>
            Verify with onnxruntime-web
          </button>
        )}
      </div>
      {shared.length > 0 && (
        <p class="quiet">
          It reads its weights from{" "}
          {shared.length > 3 ? "the same files as the original" : shared.join(", ")}, so keep it in
          that folder.
        </p>
      )}
      {names.some((name) => name.endsWith(".data")) && (
        <p class="quiet">
          A model finds its .data file by name. Save them in a folder without earlier downloads, so
          that the browser renames none.
        </p>
      )}
      {state.is === "busy" && (
        <Progress
          text={state.progress}
          cancel={() => (button.current!.focus(), verification.stop("idle"))}
        />
      )}
      <div aria-live="polite" aria-label="Verification" role="group">
        {state.is === "done" && (
          <pre class={state.result.passed ? "verification good" : "verification bad"}>
            {state.result.text}
          </pre>
        )}
        {state.is === "refused" && (
          <div class="verification bad">
            <strong>{sentence(state.refusal.what)}</strong>
            <Reason reason={state.refusal} />
          </div>
        )}
      </div>
      <h3>The same on the command line</h3>
      <CommandLine text={commandLine(command)} />
    </section>
  );
}
