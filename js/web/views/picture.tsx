// What changed around one site, before and after.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Site } from "../picture/changes.js";
import type { Box, Drawing } from "../picture/layout.js";
import type { Question, Reply } from "../picture/picture-worker.js";
import { counted } from "./parts.js";
import type { Outcome } from "./workbench.js";

const MOST_OPTIONS = 200;
/** Below this, text is too small to read, and the drawing scrolls instead. */
const SMALLEST_SCALE = 0.8;

function pathThrough([first, ...points]: Drawing["arrows"][0]["points"]): string {
  const last = points.pop()!;
  const curves = points.map((point, place) => {
    const next = points[place + 1];
    const end = next ? { x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 } : last;
    return `Q${point.x} ${point.y} ${end.x} ${end.y}`;
  });
  return `M${first.x} ${first.y}${curves.join("") || `L${last.x} ${last.y}`}`;
}

function BoxView({ kind, title, detail, name, count, x, y, width, height }: Box) {
  const shape = { x: -width / 2, y: -height / 2, width, height, rx: kind === "port" ? 14 : 6 };
  return (
    <g class={`box ${kind}`} transform={`translate(${x} ${y})`}>
      <title>{name}</title>
      {count > 1 && <rect {...shape} transform="translate(4 4)" />}
      <rect {...shape} />
      <text y={detail ? -3 : 4.5}>{title}</text>
      {detail && (
        <text class="detail" y={13}>
          {detail}
        </text>
      )}
    </g>
  );
}

function Panel({ title, drawing }: { title: string; drawing: Drawing }) {
  const { width, height, boxes, frames, arrows, hidden } = drawing;
  const changed = boxes.filter(({ kind }) => kind === "changed").map((box) => box.title);
  return (
    <figure class={title.toLowerCase()}>
      <figcaption>
        <strong>{title}</strong>
        {hidden > 0 && <span class="quiet">{counted(hidden, "more changed node")} not shown</span>}
      </figcaption>
      <div
        class="canvas"
        tabIndex={0}
        role="img"
        aria-label={`${title}: ${changed.join(", ") || "no changed node"}`}
      >
        {boxes.length === 0 ? (
          <p class="quiet">Nothing is left of it.</p>
        ) : (
          <svg
            viewBox={`0 0 ${width} ${height}`}
            style={{ maxWidth: `${width}px`, minWidth: `${width * SMALLEST_SCALE}px` }}
          >
            <marker
              id={`tip-${title}`}
              viewBox="0 0 8 8"
              refX="7"
              refY="4"
              markerWidth="8"
              markerHeight="8"
              markerUnits="userSpaceOnUse"
              orient="auto"
            >
              <path d="M0 0.500 8 4 0 7.500z" />
            </marker>
            {frames.map((frame) => (
              <rect
                class="frame"
                x={frame.x - frame.width / 2}
                y={frame.y - frame.height / 2}
                width={frame.width}
                height={frame.height}
                rx={8}
              />
            ))}
            {arrows.map(({ kind, points }) => (
              <path
                class={`arrow ${kind}`}
                d={pathThrough(points)}
                marker-end={`url(#tip-${title})`}
              />
            ))}
            {frames.map((frame) => (
              <text
                class="label"
                x={frame.x - frame.width / 2 + 4}
                y={frame.y - frame.height / 2 + 3.5}
              >
                {frame.label}
              </text>
            ))}
            {boxes.map((box) => (
              <BoxView {...box} />
            ))}
          </svg>
        )}
      </div>
    </figure>
  );
}

export function Picture({ outcome, isStale }: { outcome: Outcome; isStale: boolean }) {
  const worker = useRef<Worker | undefined>(undefined);
  const [sites, setSites] = useState<Site[]>([]);
  const [chosen, setChosen] = useState(0);
  const [filter, setFilter] = useState("");
  const [shown, setShown] = useState<Exclude<Reply, { sites: Site[] }>>();
  const ask = (question: Question) => worker.current!.postMessage(question);
  const show = (site: number) => (setChosen(site), ask({ site }));

  useEffect(() => {
    const { files, written, command, report } = outcome;
    const started = (worker.current = new Worker("picture-worker.js", { type: "module" }));
    started.onmessage = ({ data }: MessageEvent<Reply>) => {
      if (!("sites" in data)) return setShown(data);
      setSites(data.sites);
      setFilter("");
      if (data.sites.length > 0) show(0);
      else setShown({ failure: "no node of the graph has changed" });
    };
    ask({ files: new Map([...files, ...written!]), command, report });
    return () => started.terminate();
  }, [outcome]);

  const matching = (text: string) =>
    sites
      .map((site, place) => ({ ...site, place }))
      .filter(({ label }) => label.toLowerCase().includes(text.toLowerCase()));
  const found = matching(filter);
  const { operators } = outcome.report;
  return (
    <section
      class={isStale ? "card picture stale" : "card picture"}
      aria-label="What changed"
      inert={isStale}
    >
      <div class="bar">
        <h2>What changed</h2>
        {sites.length > 12 && (
          <input
            type="search"
            aria-label="Find a place"
            placeholder={`Find among ${sites.length.toLocaleString("en")}`}
            value={filter}
            onInput={({ currentTarget: { value } }) => {
              setFilter(value);
              const [first] = matching(value);
              if (first) show(first.place);
            }}
          />
        )}
        {sites.length > 0 && (
          <select
            aria-label="Place"
            value={chosen}
            onInput={({ currentTarget }) => show(Number(currentTarget.value))}
          >
            {[...Map.groupBy(found, ({ kind }) => kind)].map(([kind, all]) => (
              <optgroup
                label={
                  all.length > MOST_OPTIONS
                    ? `${kind} (first ${MOST_OPTIONS} of ${all.length})`
                    : kind
                }
              >
                {all.slice(0, MOST_OPTIONS).map(({ label, place }) => (
                  <option value={place}>{label}</option>
                ))}
              </optgroup>
            ))}
          </select>
        )}
      </div>
      {!shown && <p class="quiet">Drawing…</p>}
      {shown && "failure" in shown && <p class="quiet">There is no picture: {shown.failure}.</p>}
      {shown && "before" in shown && (
        <>
          <div class="panels">
            <Panel title="Before" drawing={shown.before} />
            <Panel title="After" drawing={shown.after} />
          </div>
          <ul class="legend">
            <li class="before">Replaced</li>
            <li class="after">New</li>
            <li>Unchanged</li>
            <li class="list">A sequence</li>
          </ul>
        </>
      )}
      {operators.length > 0 && (
        <details>
          <summary>Operators in the whole model</summary>
          <table>
            <thead>
              <tr>
                <th>Operator</th>
                <th>Before</th>
                <th>After</th>
              </tr>
            </thead>
            <tbody>
              {operators.map(({ op, before, after }) => (
                <tr>
                  <th>{op}</th>
                  <td>{before}</td>
                  <td>{after}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </details>
      )}
    </section>
  );
}
