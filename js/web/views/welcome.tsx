import { useState } from "preact/hooks";
import { MOST_BYTES, sizeText } from "../source.js";
import { FileButton } from "./parts.js";

/** examples.py makes the files. */
const EXAMPLES = [
  {
    file: "attention.onnx",
    target: "tvm",
    title: "Attention",
    text: "Queries, keys and values leave one projection as a list. TVM has no lists.",
  },
  {
    file: "recurrent.onnx",
    target: "qnn",
    title: "Recurrent cell",
    text: "A Python loop that appends to a list, for an NPU that has no loops.",
  },
  {
    file: "detector.onnx",
    target: "rknn",
    title: "Detector",
    text: "The NPU cannot pick the boxes, so onnxruntime takes over at the end.",
  },
];

type Open = (files: File[], target?: string) => void;

export function Welcome({ open }: { open: Open }) {
  const [failure, setFailure] = useState("");
  async function tryExample({ file, target }: (typeof EXAMPLES)[0]) {
    const response = await fetch(`examples/${file}`).catch(() => undefined);
    if (response?.ok) open([new File([await response.blob()], file)], target);
    else setFailure(`${file} cannot be fetched from this site.`);
  }
  return (
    <div class="welcome">
      <h1>Make an ONNX model run in your engine</h1>
      <p class="lead">
        Cleave rewrites the sequences, loops and run-time shapes that engines reject, and keeps the
        results the same. It works in this tab: your model is never uploaded.
      </p>
      <section class="drop">
        <p class="call">Drop a model here</p>
        <FileButton class="primary" take={open}>
          Choose files
        </FileButton>
        <p class="quiet">
          An .onnx file of up to {sizeText(MOST_BYTES)}, with its external weights if it has any.
        </p>
      </section>
      <h2>Or try an example</h2>
      <div class="examples">
        {EXAMPLES.map((example) => (
          <button onClick={() => void tryExample(example)}>
            <strong>{example.title}</strong>
            <span>{example.text}</span>
          </button>
        ))}
      </div>
      <p role="alert">{failure}</p>
    </div>
  );
}
