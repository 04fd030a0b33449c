// Small views that several others use.
import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { TARGETS } from "../targets.js";
import type { Refusal } from "../work/protocol.js";

/** The program writes fragments; here they stand alone. A name keeps its case. */
export function sentence(text: string): string {
  const isName =
    /^(onnx|\S*[_./\d])/.test(text) || TARGETS.some(({ name }) => text.startsWith(`${name} `));
  return isName ? text : text.charAt(0).toUpperCase() + text.slice(1);
}

export const counted = (count: number, noun: string) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function FileButton(props: {
  id?: string;
  class?: string;
  take: (files: File[]) => void;
  children: ComponentChildren;
}) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <button id={props.id} class={props.class} onClick={() => input.current!.click()}>
        {props.children}
      </button>
      <input
        ref={input}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          props.take([...currentTarget.files!]);
          currentTarget.value = "";
        }}
      />
    </>
  );
}

/** The program's "writing 3 of 90 MB" moves the bar. */
export function Progress({ text, cancel }: { text: string; cancel: () => void }) {
  const [, done, total] = /(\d+) of (\d+)/.exec(text) ?? [];
  return (
    <div class="progress">
      <span>{sentence(text)}…</span>
      {total ? (
        <progress key="known" aria-label={text} value={done} max={total} />
      ) : (
        <progress key="unknown" aria-label={text} />
      )}
      <button onClick={cancel}>Cancel</button>
    </div>
  );
}

export function Reason({ reason }: { reason: Refusal }) {
  return (
    <dl class="reason">
      {reason.node && (
        <>
          <dt>Where</dt>
          <dd>
            <code>{reason.node}</code>
          </dd>
        </>
      )}
      {reason.why && (
        <>
          <dt>Why</dt>
          <dd>{sentence(reason.why)}</dd>
        </>
      )}
      {reason.how && (
        <>
          <dt>Fix</dt>
          <dd>{sentence(reason.how)}</dd>
        </>
      )}
    </dl>
  );
}
