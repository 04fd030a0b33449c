import { defaultDevice, prepareSplit, split } from "../../dist/index.js";
import { adapterName, copyShader, createBuffer, inputFor, isSplitOf } from "./measure.js";
import { race, submit } from "./measure.js";

const [form] = document.forms;
const [button] = document.getElementsByTagName("button");
const [status] = document.getElementsByTagName("output");
const [table] = document.getElementsByTagName("table");

/** @param {HTMLInputElement} field */
const numbers = (field) => field.value.split(",").map(Number);

/** @param {Record<string, number>} times
 * @param {string} adapter */
function plot(times, adapter) {
  table.createCaption().textContent = `Median time on ${adapter}. Shorter is better.`;
  const max = Math.max(...Object.values(times));
  for (const [name, value] of Object.entries(times)) {
    const row = table.insertRow();
    row.append(Object.assign(document.createElement("th"), { textContent: name }));
    row.insertCell().append(Object.assign(document.createElement("meter"), { max, value }));
    row.insertCell().textContent = `${value.toFixed(2)} ms`;
  }
}

async function run() {
  const [shape, axis, sizes] = [numbers(form.shape), Number(form.axis.value), numbers(form.sizes)];
  const { value: dtype, dataset } = form.dtype.selectedOptions[0];
  const workload = { shape, axis, sizes, elementBytes: Number(dataset.bytes) };
  const data = inputFor(workload);

  const pieces = await split({ data, shape, dtype }, { axis, sizes });
  const contents = pieces.map((piece) => piece.data);
  if (!isSplitOf(workload, data, contents)) throw new Error("The pieces are wrong.");

  const device = await defaultDevice();
  const buffer = createBuffer(device, data.length, data);
  const copy = createBuffer(device, data.length);
  const prepared = await prepareSplit({ buffer, shape, dtype }, { axis, sizes });
  const copyByShader = copyShader(device, buffer, copy);
  const runs = {
    "Split, data on the device": () => submit(device, prepared.encode),
    "Copy by a shader": () => submit(device, copyByShader),
    "Copy by copyBufferToBuffer": () => submit(device, (e) => e.copyBufferToBuffer(buffer, copy)),
    "Split, with upload and read-back": () => split({ data, shape, dtype }, { axis, sizes }),
  };
  const contenders = Object.entries(runs).map(([name, run]) => [name, { device, run }]);
  plot(await race(Object.fromEntries(contenders), 5), adapterName(device));
  for (const resource of [prepared, buffer, copy]) resource.destroy();
  return `Correct: ${pieces.length} pieces, the first of shape [${pieces[0].shape.join(", ")}].`;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  button.disabled = true;
  table.replaceChildren();
  status.value = "Running…";
  status.value = await run().catch((error) => error.message);
  button.disabled = false;
});
form.requestSubmit();
