import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type Choices, valueOf, withChoices } from "./choices.js";
import { type Source, isNamedAsModel, sourceOf } from "./source.js";
import { Welcome } from "./views/welcome.js";
import { Workbench } from "./views/workbench.js";

function App() {
  const [source, setSource] = useState<Source & { serial: number }>();
  const [choices, setChoices] = useState<Choices>([]);
  const [isDragging, setDragging] = useState(false);

  /** Only the engine is kept from the model before. */
  function open(files: File[], target = valueOf(choices, "target")) {
    if (files.length === 0) return;
    setChoices(withChoices([], [{ option: "target", name: "", value: target }]));
    setSource({ ...sourceOf(files), serial: (source?.serial ?? 0) + 1 });
  }

  function addWeights(files: File[]) {
    setSource({ ...source!, others: [...source!.others, ...files] });
  }

  useEffect(() => {
    const hasFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files");
    document.ondragover = (event) => {
      if (!hasFiles(event)) return;
      event.preventDefault();
      setDragging(true);
    };
    document.ondragleave = ({ relatedTarget }) => relatedTarget ?? setDragging(false);
    document.ondrop = (event) => {
      if (!hasFiles(event)) return;
      event.preventDefault();
      setDragging(false);
      const files = [...event.dataTransfer!.files];
      const areWeights = document.getElementById("add-weights") && !files.some(isNamedAsModel);
      (areWeights ? addWeights : open)(files);
    };
  });

  return (
    <div class={isDragging ? "dragging" : ""}>
      {source ? (
        <Workbench
          key={source.serial}
          source={source}
          choices={choices}
          choose={(changes) => setChoices((earlier) => withChoices(earlier, changes))}
          open={open}
          addWeights={addWeights}
        />
      ) : (
        <Welcome open={open} />
      )}
    </div>
  );
}

render(<App />, document.querySelector("main")!);
