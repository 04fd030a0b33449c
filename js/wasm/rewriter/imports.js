// For Emscripten's linker: what the module imports.
/* global addToLibrary, FS, UTF8ToString */
addToLibrary({
  // src/rewriter/program.ts replaces it.
  cleave_ask_engine: () => 0,

  cleave_link__sig: "ipp",
  cleave_link: (from, to) => {
    try {
      FS.link(UTF8ToString(from), UTF8ToString(to));
      return true;
    } catch {
      return false;
    }
  },
});
