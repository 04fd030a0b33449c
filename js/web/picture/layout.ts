// Places an excerpt's boxes and arrows, with dagre.
import { Graph, layout } from "@dagrejs/dagre";
import type { Excerpt } from "./changes.js";
import type { Node, Scope, Value } from "./network.js";

const MOST_PORTS = 8;
const MOST_LETTERS = 22;
const LARGEST_INT64 = String(2n ** 63n - 1n);

interface Point {
  x: number;
  y: number;
}

/** By its centre. */
interface Rectangle extends Point {
  width: number;
  height: number;
}

export interface Box extends Rectangle {
  kind: "changed" | "kept" | "port";
  title: string;
  detail: string;
  /** In full. */
  name: string;
  /** How many nodes it stands for. */
  count: number;
}

export interface Drawing {
  width: number;
  height: number;
  boxes: Box[];
  frames: (Rectangle & { label: string })[];
  arrows: { kind: "tensor" | "list" | "subgraph"; points: Point[] }[];
  hidden: number;
}

const head = (text: string) =>
  text.length > MOST_LETTERS ? `${text.slice(0, MOST_LETTERS - 1)}…` : text;
const tail = (text: string) =>
  text.length > MOST_LETTERS ? `…${text.slice(1 - MOST_LETTERS)}` : text;

export function draw({ families, isChanged, hidden }: Excerpt): Drawing {
  const graph = new Graph({ compound: true });
  graph.setGraph({ nodesep: 16, ranksep: 26, edgesep: 12, marginx: 12, marginy: 12 });
  const boxes: Box[] = [];
  const frames: Drawing["frames"] = [];
  const arrows: Drawing["arrows"] = [];
  const ids = new Map<Node | Value | Scope, string>();

  function place(id: string, scope: Scope) {
    if (scope.label === "") return;
    if (!ids.has(scope)) {
      const frame = `frame ${frames.length}`;
      ids.set(scope, frame);
      frames.push({ label: scope.label, x: 0, y: 0, width: 0, height: 0 });
      graph.setNode(frame, frames.at(-1));
      if (scope.owner) place(frame, scope.owner.scope);
    }
    graph.setParent(id, ids.get(scope));
  }

  function addBox(box: Omit<Box, keyof Rectangle>, scope: Scope): string {
    const id = `box ${boxes.length}`;
    const width =
      Math.max(box.title.length * (box.kind === "port" ? 6.8 : 8), box.detail.length * 6.7, 28) +
      22;
    boxes.push({ ...box, x: 0, y: 0, width, height: box.detail ? 42 : 28 });
    graph.setNode(id, boxes.at(-1));
    place(id, scope);
    return id;
  }

  let ports = 0;
  function addPort({ name, scope }: Value): string | undefined {
    if (++ports > MOST_PORTS) return undefined;
    return addBox({ kind: "port", title: tail(name), detail: "", name, count: 1 }, scope);
  }

  function connect(
    from: string | undefined,
    to: string | undefined,
    kind: Drawing["arrows"][0]["kind"],
  ) {
    if (from === undefined || to === undefined || from === to || graph.hasEdge(from, to)) return;
    arrows.push({ kind, points: [] });
    graph.setEdge(from, to, arrows.at(-1));
  }

  for (const family of families) {
    const [node] = family;
    const count = family.length;
    const constants = node.constants.join(" ").replaceAll(LARGEST_INT64, "max");
    const id = addBox(
      {
        kind: isChanged(node) ? "changed" : "kept",
        title: head(node.op) + (count > 1 ? ` × ${count}` : ""),
        detail: count > 1 ? "" : head(constants),
        name: `${node.name || (node.outputs[0]?.name ?? "")} ${constants}`.trim(),
        count,
      },
      node.scope,
    );
    for (const member of family) ids.set(member, id);
  }

  const kindOf = (value: Value) => (value.isList ? "list" : "tensor");
  for (const node of families.flat()) {
    for (const value of node.inputs) {
      if (!value.producer && !ids.has(value)) {
        const port = addPort(value);
        if (port) ids.set(value, port);
        if (value.scope.owner) connect(ids.get(value.scope.owner), port, "subgraph");
      }
      connect(ids.get(value.producer ?? value), ids.get(node), kindOf(value));
    }
    for (const value of node.outputs) {
      if (value.isOutput) connect(ids.get(node), addPort(value), kindOf(value));
    }
  }
  for (const [node] of families) {
    const isLinked = node.inputs.some(
      (value) => value.scope === node.scope && ids.has(value.producer ?? value),
    );
    if (node.scope.owner && !isLinked)
      connect(ids.get(node.scope.owner), ids.get(node), "subgraph");
  }

  if (boxes.length === 0) return { width: 0, height: 0, boxes, frames, arrows, hidden };
  layout(graph);
  const { width, height } = graph.graph() as Rectangle;
  return { width, height, boxes, frames, arrows, hidden };
}
