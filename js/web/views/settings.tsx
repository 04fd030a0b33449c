// The engine, the model's inputs with their pins, and the other options.
import { useState } from "preact/hooks";
import type { ModelInput, Report } from "../../dist/rewriter/report.js";
import { type Choices, type Setting, isSame, valueOf } from "../choices.js";
import { TARGETS } from "../targets.js";
import { sentence } from "./parts.js";

const MOST_LISTED_AT_FIRST = 8;
/** A length is of no use without it. */
const FLATTEN = { option: "flatten-io", name: "", value: "on" };

export const PIN_HINTS: Record<string, string> = {
  dim: "size",
  length: "count",
  shape: "1, 3, 224, 224",
  value: "numbers",
};

interface Props {
  report?: Report;
  choices: Choices;
  choose: (changes: Choices) => void;
}

function typeText({ type, shape, sequence, optional }: ModelInput): string {
  const tensor = shape ? `${type}[${shape.map((extent) => extent ?? "?").join(", ")}]` : type;
  return `${optional ? "optional " : ""}${sequence ? "list of " : ""}${tensor}`;
}

export function Settings({ report, choices, choose }: Props) {
  const [showsAll, setShowsAll] = useState(false);
  const inputs = report?.inputs ?? [];
  const remedies = report?.remedies ?? [];
  // A field stays once it has been asked for or filled in, so that it never goes from under the cursor.
  const [pins] = useState<Setting[]>([]);
  for (const setting of [...remedies, ...choices]) {
    if (setting.name !== "" && !pins.some((pin) => isSame(pin, setting))) pins.push(setting);
  }

  const bound = (option: string, name = "") => ({
    value: valueOf(choices, option, name),
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) =>
      choose([
        { option, name, value: currentTarget.value },
        ...(option === "length" ? [FLATTEN] : []),
      ]),
  });
  const pinField = (pin: Setting, label: string) => (
    <label class="pin" key={`${pin.option} ${pin.name}`}>
      <span>{label}</span>
      <input
        {...bound(pin.option, pin.name)}
        aria-label={`${pin.option === "dim" ? "size" : pin.option} of ${pin.name}`}
        class={remedies.some((remedy) => remedy.needed && isSame(remedy, pin)) ? "needed" : ""}
        placeholder={pin.option === "dim" ? "any" : PIN_HINTS[pin.option]}
        autocomplete="off"
      />
    </label>
  );
  const flag = (option: string, label: string, hint: string) => (
    <label class="flag">
      <input
        type="checkbox"
        checked={valueOf(choices, option) !== ""}
        onChange={({ currentTarget }) =>
          choose([{ option, name: "", value: currentTarget.checked ? "on" : "" }])
        }
      />
      <span>
        {label}
        <small>{hint}</small>
      </span>
    </label>
  );

  function pinsOf({ name, shape, sequence }: ModelInput): Setting[] {
    const options = sequence ? ["length"] : ["shape", "value"];
    const isOpen = (option: string) =>
      option === "shape"
        ? !shape || shape.includes(null)
        : option === "length" || shape?.length === 0;
    const isPart = (pin: Setting) =>
      pin.option !== "dim" &&
      pin.name.replace(/\.[^.]*$/, "") === name &&
      !inputs.some((input) => input.name === pin.name);
    return [
      ...options
        .map((option) => ({ option, name }))
        .filter((own) => showsAll || isOpen(own.option) || pins.some((pin) => isSame(pin, own))),
      ...pins.filter(isPart),
    ];
  }

  const dims = new Set(
    inputs.flatMap(({ shape }) => shape ?? []).filter((extent) => typeof extent === "string"),
  );
  const listed = showsAll
    ? inputs
    : inputs.filter(
        (input, place) =>
          pinsOf(input).length > 0 || (!input.default && place < MOST_LISTED_AT_FIRST),
      );
  const target = TARGETS.find(({ name }) => name === valueOf(choices, "target")) ?? TARGETS[0];
  return (
    <form class="settings card" aria-label="Settings" onSubmit={(event) => event.preventDefault()}>
      <section>
        <h2>
          <label for="target">Engine</label>
        </h2>
        <select id="target" {...bound("target")} value={target.name} aria-describedby="engine">
          {TARGETS.map(({ name }) => (
            <option>{name}</option>
          ))}
        </select>
        <small id="engine">
          {sentence(target.engine)}
          {target.tested ? "" : " (untested)"}
        </small>
      </section>
      {inputs.length > 0 && (
        <section>
          <h2>Inputs</h2>
          <ul class="inputs">
            {listed.map((input) => (
              <li key={input.name}>
                <strong>{input.name}</strong> <code>{typeText(input)}</code>
                {pinsOf(input).map((pin) =>
                  pinField(
                    pin,
                    pin.name === input.name ? pin.option : `${pin.option} of ${pin.name}`,
                  ),
                )}
              </li>
            ))}
          </ul>
          <button
            type="button"
            class="link"
            aria-expanded={showsAll}
            onClick={() => setShowsAll(!showsAll)}
          >
            {showsAll
              ? "Show less"
              : listed.length < inputs.length
                ? `Show all ${inputs.length} inputs`
                : "Fix a shape or a value"}
          </button>
        </section>
      )}
      {dims.size > 0 && (
        <section>
          <h2>Sizes</h2>
          {[...dims].map((name) => pinField({ option: "dim", name }, name))}
        </section>
      )}
      <section>
        <h2>Options</h2>
        {flag("rest", "Cut in two", "onnxruntime runs what the engine cannot")}
        {flag("flatten-io", "Flatten list inputs and outputs", "Each list becomes plain tensors")}
        <label class="pin">
          <span>Unroll limit</span>
          <input {...bound("max-unroll")} placeholder="default" autocomplete="off" />
        </label>
        <label class="pin">
          <span>Read keepdims as</span>
          <select {...bound("keepdims")}>
            <option value="">default</option>
            <option>spec</option>
            <option>onnxruntime</option>
          </select>
        </label>
      </section>
    </form>
  );
}
