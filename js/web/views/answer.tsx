// Whether the model fits, and what stands in the way.
import type { Diagnostic, Remedy, Report } from "../../dist/rewriter/report.js";
import { type Choices, FLAGS } from "../choices.js";
import type { Refusal } from "../work/protocol.js";
import { FileButton, Reason, counted, sentence } from "./parts.js";
import { PIN_HINTS } from "./settings.js";

const MOST_GROUPS = 20;
const MOST_PLACES = 50;

type Apply = (changes: Choices) => void;

export function Verdict({ report }: { report: Report }) {
  const { complete, changed, target, rest, remaining, sequences } = report;
  const engine =
    { onnx: "an engine without sequences", static: "a static engine" }[target] ?? target;
  if (!complete) {
    return (
      <div class="verdict warn">
        <h2>It does not fit {engine} yet</h2>
        <p>{counted(remaining.length, "obstacle")} left.</p>
      </div>
    );
  }
  return (
    <div class="verdict good">
      <h2>
        It fits {engine}
        {rest?.cut ? ", in two parts" : ""}
      </h2>
      <p>
        {!changed && "Nothing needs to change. "}
        {sequences.length > 0 && `${counted(sequences.length, "sequence")} rewritten. `}
        {rest?.cut
          ? `The engine runs ${counted(rest.engine_nodes, "node")} with ${Math.floor(rest.engine_share * 100)}% of the weights. Then onnxruntime runs ${counted(rest.rest_nodes, "node")}.`
          : changed && "No obstacle is left."}
      </p>
    </div>
  );
}

export function Refused({
  refusal,
  addWeights,
}: {
  refusal: Refusal;
  addWeights: (files: File[]) => void;
}) {
  return (
    <div class="verdict bad">
      <h2>{sentence(refusal.what)}</h2>
      {refusal.code === "external.missing" ? (
        <>
          <Reason reason={{ ...refusal, how: "drop it here, or choose it" }} />
          <p>
            <FileButton id="add-weights" class="primary" take={addWeights}>
              Add the weights
            </FileButton>
          </p>
        </>
      ) : (
        <Reason reason={refusal} />
      )}
      <code class="code">{refusal.code}</code>
    </div>
  );
}

/** Those that the diagnostic advises. A cut is the way round any node that the engine lacks. */
function remediesFor({ how, code, node }: Diagnostic, remedies: Remedy[]): Remedy[] {
  const advised = remedies.filter(({ option }) => how.includes(`--${option}`));
  const named = advised.filter(({ name }) => name === "" || how.includes(`${name}=`));
  const isIllegal = node !== "" && code.startsWith("target.");
  const cut = remedies.filter(
    (remedy) => isIllegal && remedy.option === "rest" && !advised.includes(remedy),
  );
  return [...(named.length > 0 ? named : advised), ...cut];
}

function Controls({ remedies, apply }: { remedies: Remedy[]; apply: Apply }) {
  const isOpen = ({ option, value }: Remedy) => !FLAGS.includes(option) && /\b[NX]\b/.test(value);
  const open = remedies.filter(isOpen);
  const pins = open.filter(({ name }) => name !== "");
  const labelOf = ({ option, name, value }: Remedy) =>
    ({
      rest: "Cut in two",
      "flatten-io": "Flatten the lists",
      "max-unroll": `Unroll up to ${value} trips`,
    })[option] ?? `Use --${option} ${name && `${name}=`}${value}`;
  const form = (fields: Remedy[]) => (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        const values = new FormData(event.currentTarget).getAll("value") as string[];
        apply(
          fields
            .map(({ option, name }, place) => ({ option, name, value: values[place] }))
            .filter(({ value }) => value !== ""),
        );
      }}
    >
      {fields.map(({ option, name, value }) => (
        <label key={`${option} ${name}`}>
          {option === "dim" ? name : name ? `${option} of ${name}` : "Most trips to unroll"}
          <input
            name="value"
            autocomplete="off"
            size={option === "shape" ? 14 : 7}
            placeholder={option === "shape" ? value : PIN_HINTS[option]}
          />
        </label>
      ))}
      <button class={fields.some(({ needed }) => needed) ? "primary" : ""}>Apply</button>
    </form>
  );
  return (
    <div class="controls">
      {pins.length > 0 && form(pins)}
      {open.filter(({ name }) => name === "").map((remedy) => form([remedy]))}
      {remedies
        .filter((remedy) => !isOpen(remedy))
        .map((remedy) => (
          <button
            class={remedy.needed ? "primary" : ""}
            onClick={() =>
              apply([{ ...remedy, value: FLAGS.includes(remedy.option) ? "on" : remedy.value }])
            }
          >
            {labelOf(remedy)}
          </button>
        ))}
    </div>
  );
}

function Diagnostics({
  all,
  remedies,
  apply,
}: {
  all: Diagnostic[];
  remedies: Remedy[];
  apply: Apply;
}) {
  const groups = [...Map.groupBy(all, ({ code, why, how }) => [code, why, how].join("\n"))];
  return (
    <ul class="diagnostics">
      {groups.slice(0, MOST_GROUPS).map(([key, [first, ...others]]) => {
        const advised = remediesFor(first, remedies);
        return (
          <li key={key}>
            <h3>
              {sentence(first.what)} <code class="code">{first.code}</code>
            </h3>
            <Reason reason={first} />
            {others.length > 0 && (
              <details>
                <summary>{others.length.toLocaleString("en")} more like it</summary>
                <ul>
                  {others.slice(0, MOST_PLACES).map(({ node, what }) => (
                    <li>
                      <code>{node}</code> {what !== first.what && what}
                    </li>
                  ))}
                  {others.length > MOST_PLACES && <li>…</li>}
                </ul>
              </details>
            )}
            {advised.length > 0 && <Controls remedies={advised} apply={apply} />}
          </li>
        );
      })}
      {groups.length > MOST_GROUPS && (
        <li>And {groups.length - MOST_GROUPS} other kinds, which the command line lists.</li>
      )}
    </ul>
  );
}

export function Findings({ report, apply }: { report: Report; apply: Apply }) {
  const { remaining, notes, remedies, rest } = report;
  const folded = (title: string, all: Diagnostic[]) =>
    all.length > 0 && (
      <details class="card">
        <summary>
          {title} <span class="count">{all.length}</span>
        </summary>
        <Diagnostics all={all} remedies={remedies} apply={apply} />
      </details>
    );
  return (
    <>
      {remaining.length > 0 && (
        <section class="card" aria-label="Obstacles">
          <Diagnostics all={remaining} remedies={remedies} apply={apply} />
        </section>
      )}
      {folded("What onnxruntime takes over", rest?.causes ?? [])}
      {folded("Notes", notes)}
    </>
  );
}
