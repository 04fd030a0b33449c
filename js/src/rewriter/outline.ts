/** A model's graphs, from wasm/rewriter/outline.cpp. Numbers are places in these lists. */
export interface Outline {
  /** The first is the main graph, whose owner is -1. */
  graphs: { owner: number; role: string; inputs: number[]; outputs: number[] }[];
  /** All but Constants, each before those of its subgraphs. */
  nodes: { op: string; name: string; graph: number; inputs: number[]; outputs: number[] }[];
  /** `list` is what the model declares. A constant has its numbers, or its shape. */
  values: { name: string; list?: true; constant?: string }[];
  /** The locations of its external weights. */
  weights: string[];
}
