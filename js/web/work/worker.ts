// Does one job with the program, and is then ended, which frees its memory.
import { CleaveError } from "../../dist/error.js";
import { reportOf } from "../../dist/rewriter/command.js";
import { Folder } from "../../dist/rewriter/folder.js";
import { CAN_AWAIT_ENGINE } from "../../dist/rewriter/program.js";
import { lowerWords } from "../choices.js";
import { BrowserEngine } from "./engine.js";
import { type Jobs, type Message, refusalOf } from "./protocol.js";

const send = (message: Message) => postMessage(message);
const onProgress = (progress: string) => send({ progress });

const jobs: Jobs = {
  async locate(model) {
    return (await Folder.open(new Map([["model", model]]))).outline("model")?.weights ?? [];
  },

  async check(files, { input, options }) {
    const folder = await Folder.open(files);
    return { report: reportOf(await folder.run(["check", input, ...options, "--json"])) };
  },

  async lower(files, command) {
    const folder = await Folder.open(files);
    const outcome = await folder.run([...lowerWords(command), "--json"], onProgress);
    const written = [...outcome.written].map(([name, chunks]) => [name, new Blob(chunks)] as const);
    return { report: reportOf(outcome), written: new Map(written) };
  },

  async verify(files, { input, output, pins }) {
    if (!CAN_AWAIT_ENGINE) {
      throw new CleaveError(
        "page.old-browser",
        "this browser cannot verify",
        "its WebAssembly cannot wait for a promise (JSPI)",
        "use a current Chrome or Edge, or add --verify to the command line",
      );
    }
    onProgress("loading onnxruntime-web");
    const folder = await Folder.open(files, new BrowserEngine(files));
    const outcome = await folder.run(["verify", input, output, ...pins], onProgress);
    return { passed: outcome.status === 0, text: (outcome.output + outcome.errors).trim() };
  },
};

onmessage = ({ data: { job, operands } }: MessageEvent<{ job: keyof Jobs; operands: unknown[] }>) =>
  (jobs[job] as (...all: unknown[]) => Promise<unknown>)(...operands).then(
    (result) => send({ result }),
    (error) => send({ refusal: refusalOf(error) }),
  );
