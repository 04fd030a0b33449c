// A user's program. It is compiled against the packed package, and then run in the browser.
import { type GpuTensor, getKernel, split } from "onnx-cleave";
import { lower } from "onnx-cleave/lower";

const input = { data: Float32Array.of(1, 2, 3, 4), shape: [2, 2] };

const [left] = await split(input, { axis: 1, numOutputs: 2 });
const column: Float32Array = left.data;

const onGpu: GpuTensor[] = await split(input, { sizes: [1, 1], location: "gpu" });
const kernel = await getKernel("ai.onnx.SplitToSequence", { version: 1 });
const { y1 } = await kernel({ input: onGpu[1] }, { attrs: { axis: 1 }, location: "cpu" });

// @ts-expect-error A piece on the GPU has no data.
void onGpu[0].data;

const model = await (await fetch("model.onnx")).blob();
const { model: lowered, report } = await lower(model, { target: "tvm", dim: { steps: 3 } });

export default [...column, y1.data[0], report.complete, lowered.size];
