// Is sent the files of one result and answers with its sites. Then it draws each site asked for.
import { Folder } from "../../dist/rewriter/folder.js";
import type { Report } from "../../dist/rewriter/report.js";
import type { Command } from "../choices.js";
import type { Files } from "../work/protocol.js";
import { Changes, type Site } from "./changes.js";
import { type Drawing, draw } from "./layout.js";
import { link } from "./network.js";

export type Question = { files: Files; command: Command; report: Report } | { site: number };
export type Reply = { sites: Site[] } | { before: Drawing; after: Drawing } | { failure: string };

let changes: Changes;

async function answer(question: Question): Promise<Reply> {
  if ("site" in question) {
    const { before, after } = changes.excerpts(question.site);
    return { before: draw(before), after: draw(after) };
  }
  const { files, command, report } = question;
  const folder = await Folder.open(files);
  const outline = (name: string) => {
    const found = folder.outline(name);
    if (!found) throw new Error(`${name} cannot be read again`);
    return found;
  };
  const rest = report.rest?.cut ? outline(command.rest!) : undefined;
  const crossing = rest ? report.rest!.crossing.map(({ name }) => name) : [];
  changes = new Changes(
    link(outline(command.input)),
    link(outline(command.output), rest),
    crossing,
  );
  return { sites: changes.sites };
}

onmessage = async ({ data }: MessageEvent<Question>) =>
  postMessage(await answer(data).catch((error: Error) => ({ failure: error.message })));
