// An outline as linked nodes and values.
import type { Outline } from "../../dist/rewriter/outline.js";

const READS_LIST = /^(Sequence(At|Length|Insert|Erase|Map)|ConcatFromSequence)$/;
const MAKES_LIST = /^(Sequence(Empty|Construct|Insert|Erase|Map)|SplitToSequence)$/;

export interface Scope {
  /** The node whose subgraph this is. */
  owner?: Node;
  /** "" for the main graph of a model that is not cut. */
  label: string;
  nodes: Node[];
}

export interface Value {
  name: string;
  isList: boolean;
  constant?: string;
  scope: Scope;
  producer?: Node;
  readers: Node[];
  /** Of the model. */
  isOutput: boolean;
}

export interface Node {
  op: string;
  name: string;
  scope: Scope;
  subgraphs: Scope[];
  /** All but the constants, which `constants` spells out. */
  inputs: Value[];
  constants: string[];
  outputs: Value[];
  /** The same for a node that lowering has left alone. */
  identity: string;
  /** The same for nodes that differ only in their constants, such as the reads of one list. */
  family: string;
}

/** The nodes in order. With a `rest`, that continues the model by the names of its inputs. */
export function link(model: Outline, rest?: Outline): Node[] {
  const nodes: Node[] = [];
  const handed = new Map<string, Value>();
  let families = 0;

  function add(outline: Outline, label: string) {
    const scopes: Scope[] = outline.graphs.map(() => ({ label, nodes: [] }));
    const values: Value[] = outline.values.map(({ name, list, constant }) => ({
      name,
      isList: list ?? false,
      constant,
      scope: scopes[0],
      readers: [],
      isOutput: false,
    }));
    const [main] = outline.graphs;
    for (const id of main.inputs) values[id] = handed.get(values[id].name) ?? values[id];
    for (const value of handed.values()) value.isOutput = false;

    const own = outline.nodes.map(({ op, name, graph, inputs, outputs }) => {
      const variables = inputs.filter((id) => values[id].constant === undefined);
      const node: Node = {
        op,
        name,
        scope: scopes[graph],
        subgraphs: [],
        inputs: variables.map((id) => values[id]),
        constants: inputs.flatMap((id) => values[id].constant ?? []),
        outputs: outputs.map((id) => values[id]),
        identity: JSON.stringify([
          op,
          outline.graphs[graph].role,
          inputs.length,
          outputs.map((id) => values[id].name),
        ]),
        family:
          variables.length > 0 ? `${label} ${op} ${graph} ${variables.join()}` : `${families++}`,
      };
      if (READS_LIST.test(op) && inputs.length > 0) values[inputs[0]].isList = true;
      if (MAKES_LIST.test(op)) for (const value of node.outputs) value.isList = true;
      node.scope.nodes.push(node);
      for (const value of new Set(node.inputs)) value.readers.push(node);
      for (const value of node.outputs) Object.assign(value, { producer: node, scope: node.scope });
      nodes.push(node);
      return node;
    });
    outline.graphs.forEach(({ owner, role, inputs }, index) => {
      if (owner < 0) return;
      Object.assign(scopes[index], { owner: own[owner], label: `${own[owner].op}: ${role}` });
      own[owner].subgraphs.push(scopes[index]);
      own[owner].family = `${families++}`;
      for (const id of inputs) values[id].scope = scopes[index];
    });
    for (const id of main.outputs) values[id].isOutput = true;
    for (const id of [...main.inputs, ...main.outputs]) handed.set(values[id].name, values[id]);
  }

  add(model, rest ? "The engine" : "");
  if (rest) add(rest, "The rest, in onnxruntime");
  return nodes;
}

/** Those that it shares a value with, its owner, and the nodes of its subgraphs. */
export function* neighbours(node: Node): Generator<Node> {
  for (const { producer } of node.inputs) if (producer) yield producer;
  for (const { readers } of node.outputs) yield* readers;
  for (const { nodes } of node.subgraphs) yield* nodes;
  if (node.scope.owner) yield node.scope.owner;
}
