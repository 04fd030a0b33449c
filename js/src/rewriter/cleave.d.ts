// What is used here of the loader that Emscripten writes, as wasm/rewriter/CMakeLists.txt asks.

export interface Stream {
  fd: number;
  node: FileNode;
  position: number;
  tty?: boolean;
  stream_ops?: Partial<StreamOperations>;
}

type Transfer = (
  stream: Stream,
  heap: Int8Array,
  start: number,
  length: number,
  position?: number,
) => number;

export interface StreamOperations {
  read: Transfer;
  write: Transfer;
  fsync(stream: Stream): number;
}

export interface FileNode {
  usedBytes: number;
  stream_ops: Partial<StreamOperations>;
}

export interface FileSystem {
  ErrnoError: new (errno: number) => Error;
  streams: Stream[];
  chdir(path: string): void;
  closeStream(fd: number): void;
  createStream(fields: object, fd?: number): Stream;
  lookupPath(path: string): { node: FileNode };
  mkdirTree(path: string): void;
  mknod(path: string, mode: number, device: number): FileNode;
  readdir(path: string): string[];
}

export interface Runtime {
  FS: FileSystem;
  ENV: Record<string, string>;
  ERRNO_CODES: Record<string, number>;
  HEAPU8: Uint8Array<ArrayBuffer>;
  UTF8ToString(address: number): string;
  stringToNewUTF8(text: string): number;
  _malloc(length: number): number;
  _fflush(stream: 0): number;
  _cleave_outline(path: number): number;
  _cleave_targets(): number;
}

export default function create(options: {
  preRun: ((runtime: Runtime) => void)[];
  instantiateWasm(
    imports: WebAssembly.Imports,
    receive: (instance: WebAssembly.Instance) => void,
  ): void;
}): Promise<Runtime>;
