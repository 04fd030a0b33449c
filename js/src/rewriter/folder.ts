// Runs the program in a folder of its own, whose files stay outside its heap.
import type { FileNode, Stream } from "./cleave.js";
import type { Engine } from "./engine.js";
import type { Outline } from "./outline.js";
import { Program } from "./program.js";
import { Readers } from "./readers.js";

export type Data = Uint8Array | Blob;
export type Chunks = Uint8Array<ArrayBuffer>[];

/** Where the program finds the files. */
export const FOLDER = "/models";

const REGULAR_FILE = 0o100644;

export interface Outcome {
  status: number;
  output: string;
  errors: string;
  written: Map<string, Chunks>;
}

export class Folder {
  private constructor(private readonly program: Program) {}

  /** The files are by their paths in the folder. */
  static async open(files: ReadonlyMap<string, Data>, engine?: Engine): Promise<Folder> {
    const program = await Program.start({ NO_COLOR: "1" }, engine);
    const { FS, ERRNO_CODES } = program.runtime;
    FS.mkdirTree(FOLDER);
    FS.chdir(FOLDER);
    const readers = new Readers();
    for (const [name, data] of files) {
      const path = `${FOLDER}/${name}`;
      FS.mkdirTree(path.slice(0, path.lastIndexOf("/")));
      const node = FS.mknod(path, REGULAR_FILE, 0);
      const read = await readers.of(data);
      // The program would wait for a new file's time stamp to pass.
      Object.assign(node, { mtime: 1, ctime: 1 });
      node.usedBytes = data instanceof Blob ? data.size : data.length;
      node.stream_ops = {
        ...node.stream_ops,
        read(_, heap, start, length, position = 0) {
          try {
            const bytes = read(position, position + length);
            new Uint8Array(heap.buffer, start).set(bytes);
            return bytes.length;
          } catch (error) {
            // The user's file has changed, or is gone.
            throw error instanceof DOMException ? new FS.ErrnoError(ERRNO_CODES.EIO) : error;
          }
        },
      };
    }
    return new Folder(program);
  }

  outline(name: string): Outline | undefined {
    return this.program.outline(name);
  }

  /** Can be called once. `onProgress` gets the lines that a terminal would. */
  async run(words: readonly string[], onProgress?: (text: string) => void): Promise<Outcome> {
    const { FS } = this.program.runtime;
    const contents = new Map<FileNode, Chunks>();
    const keep = (node: FileNode, onWrite?: (chunk: Uint8Array) => void) => {
      const chunks: Chunks = [];
      contents.set(node, chunks);
      const write = (_: Stream, heap: Int8Array, start: number, length: number) => {
        chunks.push(new Uint8Array(heap.buffer as ArrayBuffer, start, length).slice());
        onWrite?.(chunks.at(-1)!);
        node.usedBytes += length;
        return length;
      };
      return { ...node.stream_ops, write };
    };
    const mknod = FS.mknod.bind(FS);
    FS.mknod = (...all) => {
      const node = mknod(...all);
      node.stream_ops = keep(node);
      return node;
    };
    const [, output, errors] = FS.streams;
    output.stream_ops = keep(output.node);
    errors.stream_ops = keep(errors.node, (chunk) => {
      const line = /\r(.*)\r/.exec(new TextDecoder().decode(chunk))?.[1].trim();
      if (line) onProgress?.(line);
    });

    const status = await this.program.run(words);
    const textOf = async ({ node }: Stream) =>
      (await new Blob(contents.get(node)).text()).replace(/\r.*\r/g, "");
    const written = new Map<string, Chunks>();
    for (const name of FS.readdir(FOLDER)) {
      const chunks = contents.get(FS.lookupPath(name).node);
      if (chunks) written.set(name, chunks);
    }
    return { status, output: await textOf(output), errors: await textOf(errors), written };
  }
}
