// Gives the program the machine's files. Emscripten's own NODERAWFS would need a second build, takes
// every stream for a terminal, seeks in pipes and does not sync.
import * as fs from "node:fs";
import { isatty } from "node:tty";
import type { FileNode, Runtime, Stream } from "./cleave.js";
import type { CtrlC } from "./interrupt.js";

const IS_WINDOWS = process.platform === "win32";

/** As Emscripten numbers them. */
const OPEN_FLAGS = {
  O_WRONLY: 0o1,
  O_RDWR: 0o2,
  O_CREAT: 0o100,
  O_EXCL: 0o200,
  O_TRUNC: 0o1000,
  O_APPEND: 0o2000,
  O_NONBLOCK: 0o4000,
  O_DIRECTORY: 0o200000,
} as const;

/** The program knows POSIX paths only, so it sees C:\a\b as /C:/a/b. */
export function programPath(path: string): string {
  return IS_WINDOWS ? path.replaceAll("\\", "/").replace(/(^|=)([a-z]:\/)/i, "$1/$2") : path;
}

export function hostPath(path: string): string {
  return IS_WINDOWS ? path.replace(/^\/([a-z]:)(\/|$)/i, "$1/") : path;
}

/** A pipe that another program has made non-blocking is tried again until it is ready. */
function whenReady(transfer: () => number): number {
  for (;;) {
    try {
      return transfer();
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    }
  }
}

/** What is printed once its reader has left, as `head` does, is dropped. A model's bytes are not. */
function write(fd: number, bytes: Int8Array, from: 0, length: number, at?: number): number {
  try {
    return fs.writeSync(fd, bytes, from, length, at);
  } catch (error) {
    if (fd > 2 || (error as NodeJS.ErrnoException).code !== "EPIPE") throw error;
    return length;
  }
}

export function useHostFiles({ FS, ERRNO_CODES }: Runtime, ctrlC: CtrlC): void {
  function withErrno<Arguments extends unknown[], Result>(call: (...all: Arguments) => Result) {
    return (...all: Arguments): Result => {
      try {
        return call(...all);
      } catch (error) {
        const { code } = error as NodeJS.ErrnoException;
        throw code ? new FS.ErrnoError(ERRNO_CODES[code] ?? ERRNO_CODES.EIO) : error;
      }
    };
  }

  const stream_ops = { fsync: withErrno(({ fd }: Stream) => (fs.fsyncSync(fd), 0)) };
  const streamOf = (fd: number, path = "") =>
    FS.createStream({ path, node: { id: 1, path }, position: 0, tty: isatty(fd), stream_ops }, fd);
  const nodeAt = (path: string) => ({ id: 1, mode: fs.lstatSync(hostPath(path)).mode, path });
  const transfer =
    (move: (fd: number, bytes: Int8Array, from: 0, length: number, at?: number) => number) =>
    ({ fd }: Stream, heap: Int8Array, start: number, length: number, position?: number) =>
      whenReady(() => move(fd, heap.subarray(start, start + length), 0, length, position));

  const calls = {
    cwd: () => programPath(process.cwd()),
    stat: (path: string, keepsLinks?: boolean) =>
      (keepsLinks ? fs.lstatSync : fs.statSync)(hostPath(path)),
    fstat: (fd: number) => fs.fstatSync(fd),
    fchmod: fs.fchmodSync,
    lookupPath: (path: string) => ({ node: nodeAt(path) }),
    lookupNode: (folder: FileNode & { path: string }, name: string) =>
      nodeAt(`${folder.path}/${name}`),
    readdir: (path: string) => fs.readdirSync(hostPath(path)),
    readlink: (path: string) => programPath(fs.readlinkSync(hostPath(path))),
    rename: (from: string, to: string) => fs.renameSync(hostPath(from), hostPath(to)),
    link: (from: string, to: string) => fs.linkSync(hostPath(from), hostPath(to)),
    unlink: (path: string) => fs.unlinkSync(hostPath(path)),
    open(path: string, flags: number, mode: number) {
      let hostFlags = 0;
      for (const [name, flag] of Object.entries(OPEN_FLAGS)) {
        if (flags & flag) hostFlags |= fs.constants[name as keyof typeof OPEN_FLAGS];
      }
      if (flags & OPEN_FLAGS.O_EXCL) ctrlC.temporaries.add(hostPath(path));
      if (fs.statSync(hostPath(path), { throwIfNoEntry: false })?.isFIFO()) ctrlC.stopCatching();
      return streamOf(fs.openSync(hostPath(path), hostFlags, mode), path);
    },
    close({ fd }: Stream) {
      FS.closeStream(fd);
      fs.closeSync(fd);
    },
    // Files are read by position, so this only counts the entries of a folder.
    llseek: (stream: Stream, offset: number, isRelative: number) =>
      (stream.position = offset + (isRelative ? stream.position : 0)),
    read: transfer(fs.readSync as Parameters<typeof transfer>[0]),
    write: transfer((fd, ...rest) => {
      // Only a terminal is printed to while there are temporary files.
      if (fd <= 2 && !isatty(fd)) ctrlC.stopCatching();
      return write(fd, ...rest);
    }),
  };
  for (const [name, call] of Object.entries(calls)) {
    Object.assign(FS, { [name]: withErrno(call as (...all: unknown[]) => unknown) });
  }
  for (const fd of [0, 1, 2]) streamOf(fd);
}
