// Compares a model with its lowered form, and picks the few nodes that show one change.
import { type Node, neighbours } from "./network.js";

const MOST_CHANGED = 12;
const MOST_AROUND = 6;

const KINDS: Record<string, string> = {
  SplitToSequence: "Sequences",
  SequenceConstruct: "Sequences",
  SequenceEmpty: "Sequences",
  SequenceMap: "Sequences",
  Loop: "Loops and branches",
  Scan: "Loops and branches",
  If: "Loops and branches",
  Split: "Splits",
};

/** A place to look at. */
export interface Site {
  kind: string;
  label: string;
}

export interface Excerpt {
  /** Each is drawn as one box. */
  families: Node[][];
  isChanged: (node: Node) => boolean;
  /** How many changed nodes next to these are left out. */
  hidden: number;
}

/** Takes whole families, in order, until there are `most`. */
class Picker {
  readonly families = new Map<string, Node[]>();
  readonly nodes = new Set<Node>();
  readonly refused = new Set<Node>();

  add(node: Node, most: number): void {
    if (this.nodes.has(node)) return;
    const family = this.families.get(node.family) ?? [];
    if (family.length === 0 && this.families.size >= most) return void this.refused.add(node);
    family.push(node);
    this.families.set(node.family, family);
    this.nodes.add(node);
  }

  /** Adds the unchanged nodes that show where the changed ones are. */
  excerpt(isChanged: Excerpt["isChanged"], wanted: Node[] = []): Excerpt {
    const hidden = this.refused.size;
    const most = this.families.size + MOST_AROUND;
    for (const node of wanted) this.add(node, most);
    // Nearest first, since the set grows as it is walked.
    for (const node of this.nodes) {
      for (const next of neighbours(node)) {
        if (!isChanged(next) && next.scope.owner !== node) this.add(next, most);
      }
    }
    return { families: [...this.families.values()], isChanged, hidden };
  }
}

export class Changes {
  readonly sites: Site[] = [];
  /** For each site, where to start in the original. */
  readonly #seeds: Node[][] = [];
  /** From each node that is left alone to its counterpart, both ways. */
  readonly #twins = new Map<Node, Node>();
  /** From a node of the original to those that were made for it. */
  readonly #made = new Map<Node, Node[]>();
  readonly #places = new Map<Node, number>();

  /** `crossing` names the tensors that the engine hands to the rest. */
  constructor(before: Node[], after: Node[], crossing: string[]) {
    after.forEach((node, place) => this.#places.set(node, place));
    this.#findTwins(before, after);
    const makers = new Map(
      before.flatMap((node) => node.outputs.map(({ name }) => [name, node] as const)),
    );
    const origins = this.#findOrigins(makers, after);

    const names = new Set(crossing);
    const atCut = after.filter((node) => node.outputs.some(({ name }) => names.has(name)));
    const seeds = atCut.flatMap((node) => [
      node,
      ...node.outputs.flatMap(({ readers }) => readers),
    ]);
    this.#addSite(
      "The cut",
      "Between the engine and the rest",
      seeds.flatMap((node) => origins.get(node) ?? []),
    );
    this.#findSites(before);
  }

  excerpts(site: number): { before: Excerpt; after: Excerpt } {
    const isChanged = (node: Node) => !this.#twins.has(node);
    const before = new Picker();
    for (const node of this.#seeds[site]) before.add(node, MOST_CHANGED);
    for (const node of before.nodes) {
      for (const next of neighbours(node)) if (isChanged(next)) before.add(next, MOST_CHANGED);
    }
    const made = [...before.nodes].flatMap((node) => this.#made.get(node) ?? []);
    made.sort((a, b) => this.#places.get(a)! - this.#places.get(b)!);
    const after = new Picker();
    for (const node of made) after.add(node, MOST_CHANGED);

    const excerpt = before.excerpt(isChanged);
    const twins = [...before.nodes].flatMap((node) => this.#twins.get(node) ?? []);
    for (const node of this.#seeds[site].flatMap((seed) => this.#twins.get(seed) ?? [])) {
      if (after.families.size < 2 * MOST_CHANGED) after.add(node, Infinity);
    }
    return { before: excerpt, after: after.excerpt(isChanged, twins) };
  }

  #findTwins(before: Node[], after: Node[]): void {
    const byIdentity = new Map<string, Node[]>();
    for (const node of after) {
      const namesakes = byIdentity.get(node.identity);
      if (namesakes) namesakes.push(node);
      else byIdentity.set(node.identity, [node]);
    }
    // Backwards, so that the nodes of a subgraph are settled before its owner.
    for (const node of before.toReversed()) {
      const twin = byIdentity.get(node.identity)?.pop();
      const isWhole = ({ subgraphs }: Node) =>
        subgraphs.every(({ nodes }) => nodes.every((inner) => this.#twins.has(inner)));
      if (twin && isWhole(node) && isWhole(twin)) this.#twins.set(node, twin).set(twin, node);
    }
  }

  /** Lowering names what it makes after the original's output: "y/Slice", or "y_2" for a copy. */
  #findOrigins(makers: Map<string, Node>, after: Node[]): Map<Node, Node> {
    const namesake = (name: string): Node | undefined => {
      const found = makers.get(name) ?? makers.get(name.replace(/_\d+$/, ""));
      const slash = name.lastIndexOf("/");
      return found ?? (slash > 0 ? namesake(name.slice(0, slash)) : undefined);
    };
    const origins = new Map<Node, Node>();
    for (const node of after.toReversed()) {
      const reader = node.outputs.flatMap(({ readers }) => readers.slice(0, 1))[0];
      const origin =
        this.#twins.get(node) ??
        node.outputs.map(({ name }) => namesake(name)).find(Boolean) ??
        origins.get(reader);
      if (!origin) continue;
      origins.set(node, origin);
      if (this.#twins.has(node)) continue;
      if (!this.#made.has(origin)) this.#made.set(origin, []);
      this.#made.get(origin)!.push(node);
    }
    return origins;
  }

  /** Each changed node of a kind in KINDS, and one node of each group of changes that has none. */
  #findSites(before: Node[]): void {
    const touched = before.filter((node) => !this.#twins.has(node) || this.#made.has(node));
    const unreached = new Set(touched);
    const add = (kind: string, seed: Node) => {
      this.#addSite(kind, `${seed.op} ${seed.name || (seed.outputs[0]?.name ?? "")}`, [seed]);
      if (!unreached.delete(seed)) return;
      const group = [seed];
      for (const node of group) {
        for (const next of neighbours(node)) if (unreached.delete(next)) group.push(next);
      }
    };
    for (const kind of new Set(Object.values(KINDS))) {
      for (const node of touched) if (KINDS[node.op] === kind) add(kind, node);
    }
    for (const node of unreached) add("Other changes", node);
  }

  #addSite(kind: string, label: string, seeds: Node[]): void {
    if (seeds.length === 0) return;
    this.sites.push({ kind, label });
    this.#seeds.push(seeds);
  }
}
