// One run of the `cleave` program, compiled to WebAssembly. Each has a memory of its own.
import { CleaveError } from "../error.js";
import create, { type Runtime } from "./cleave.js";
import type { Engine, Reply, Request } from "./engine.js";
import type { Outline } from "./outline.js";

export interface Target {
  name: string;
  engine: string;
  tested: boolean;
}

type Main = (count: number, words: number) => number | Promise<number>;

/** Lets WebAssembly wait for a promise. Node.js 20 and older browsers lack it. */
const jspi = WebAssembly as unknown as {
  Suspending: new (wait: (address: number) => Promise<number>) => WebAssembly.ImportValue;
  promising: (main: Main) => Main;
};

export const CAN_AWAIT_ENGINE = "Suspending" in jspi;

let compiled: WebAssembly.Module | undefined;

async function compile(): Promise<WebAssembly.Module> {
  const url = new URL("./cleave.wasm", import.meta.url);
  if (url.protocol === "file:") {
    if (!process.getBuiltinModule) {
      throw new CleaveError(
        "js.old-node",
        `Node.js ${process.versions.node} is too old`,
        "Cleave needs 20.16 or a later 20, or 22.3 or later",
        "install a current release from nodejs.org",
      );
    }
    return new WebAssembly.Module(process.getBuiltinModule("node:fs").readFileSync(url));
  }
  // Streaming would need the host to know the type of .wasm files.
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url.href} cannot be fetched (${response.status})`);
  return WebAssembly.compile(await response.arrayBuffer());
}

export class Program {
  private constructor(
    readonly runtime: Runtime,
    private readonly main: Main,
  ) {}

  /** An engine that answers with promises needs `CAN_AWAIT_ENGINE`. */
  static async start(environment: Record<string, string>, engine?: Engine): Promise<Program> {
    const module = (compiled ??= await compile());
    let main!: Main;
    let fail!: (error: unknown) => void;
    const failure = new Promise<never>((_, reject) => (fail = reject));
    const created = create({
      preRun: [({ ENV }) => Object.assign(ENV, environment)],
      instantiateWasm(imports, receive) {
        const ask = (address: number) => engine!.ask(program.#read(address));
        const answer = (address: number) => program.#write(ask(address) as Reply);
        imports.env.cleave_ask_engine = engine?.isAsync
          ? new jspi.Suspending(async (address) => program.#write(await ask(address)))
          : answer;
        WebAssembly.instantiate(module, imports).then((instance) => {
          main = instance.exports.__main_argc_argv as Main;
          if (engine?.isAsync) main = jspi.promising(main);
          receive(instance);
        }, fail);
      },
    });
    const program: Program = new Program(await Promise.race([created, failure]), main);
    return program;
  }

  /** Gives the exit status. */
  async run(words: readonly string[]): Promise<number> {
    const argv = ["cleave", ...words].map((word) => this.runtime.stringToNewUTF8(word));
    const { address } = this.#copyIn(new Uint8Array(Uint32Array.from([...argv, 0]).buffer));
    try {
      return await this.main(argv.length, address);
    } catch (error) {
      if (!(error instanceof RangeError && /call stack/i.test(error.message))) throw error;
      throw new CleaveError(
        "js.stack",
        "the model nests too deeply for this thread's stack",
        "the JavaScript engine sets the size of that",
        "use the command line",
      );
    } finally {
      this.runtime._fflush(0);
    }
  }

  /** Nothing if the file is no model. */
  outline(path: string): Outline | undefined {
    const text = this.runtime._cleave_outline(this.runtime.stringToNewUTF8(path)) >>> 0;
    return text === 0 ? undefined : (JSON.parse(this.runtime.UTF8ToString(text)) as Outline);
  }

  targets(): Target[] {
    return JSON.parse(this.runtime.UTF8ToString(this.runtime._cleave_targets())) as Target[];
  }

  #read(text: number): Request {
    return JSON.parse(this.runtime.UTF8ToString(text >>> 0), (_, value: unknown) => {
      if (typeof value !== "object" || value === null || !("address" in value)) return value;
      const { address, length } = value as { address: number; length: number };
      return this.runtime.HEAPU8.slice(address, address + length);
    }) as Request;
  }

  #write(reply: Reply): number {
    const text = JSON.stringify(reply, (_, value: unknown) =>
      value instanceof Uint8Array ? this.#copyIn(value) : value,
    );
    return this.runtime.stringToNewUTF8(text);
  }

  #copyIn(bytes: Uint8Array): { address: number; length: number } {
    const address = this.runtime._malloc(bytes.length) >>> 0;
    if (address === 0) throw new RangeError("WebAssembly's 4 GiB of memory are used up");
    this.runtime.HEAPU8.set(bytes, address);
    return { address, length: bytes.length };
  }
}
