// The files that the user has given.
import { CleaveError } from "../dist/error.js";

export interface Source {
  model: File;
  /** Those that came with it, and may be its external weights. */
  others: File[];
}

/** Of a model's file, and of the weights that a cut copies. A result is held in memory. */
export const MOST_BYTES = 1.5e9;
/** Of a model with its weights. Each side of a verification holds several copies in 4 GiB. */
const MOST_VERIFIED_BYTES = 500e6;

/** The model is the first .onnx file, or else the first file. */
export function sourceOf(files: File[]): Source {
  const model = files.find(isNamedAsModel) ?? files[0];
  return { model, others: files.filter((file) => file !== model) };
}

export function isNamedAsModel(file: File): boolean {
  return /\.onnx$/i.test(file.name);
}

/** A browser gives names without folders, so a location is matched by its last part. */
export function folderOf({ model, others }: Source, locations: string[]): Map<string, Blob> {
  const files = new Map<string, Blob>([[model.name, model]]);
  const paths = new Map<string | undefined, string>();
  for (const location of locations) {
    const parts = location.split("/").filter((part) => part !== "" && part !== ".");
    if (parts.includes("..")) continue;
    const [path, lastPart] = [parts.join("/"), parts.at(-1)];
    if ((paths.get(lastPart) ?? path) !== path) {
      throw new CleaveError(
        "page.same-name",
        `the weights files '${paths.get(lastPart)}' and '${path}' have the same name`,
        "a browser gives the page no folders, so it cannot tell them apart",
        "use the command line",
      );
    }
    paths.set(lastPart, path);
    const file = others.findLast(({ name }) => name === lastPart);
    if (file) files.set(path, file);
  }
  return files;
}

export function totalSize(files: Iterable<Blob>): number {
  return [...files].reduce((total, { size }) => total + size, 0);
}

export function checkVerifiable(files: Iterable<Blob>): void {
  const bytes = totalSize(files);
  if (bytes <= MOST_VERIFIED_BYTES) return;
  throw new CleaveError(
    "page.too-large",
    `the model has ${sizeText(bytes)}, and this page verifies up to ${sizeText(MOST_VERIFIED_BYTES)}`,
    "onnxruntime-web has to hold several copies of the weights in 4 GiB",
    "add --verify to the command line, and run it with the native program",
  );
}

export function sizeText(bytes: number): string {
  const unit = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 3);
  return `${Number((bytes / 1000 ** unit).toPrecision(3))} ${["bytes", "kB", "MB", "GB"][unit]}`;
}
