import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  { ignores: ["dist", "test/consumer.ts"] },
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.browser, ...globals.node } } },
  // The globals of the page in which the tests evaluate their functions.
  { files: ["test/*.js"], languageOptions: { globals: { t: "readonly", device: "readonly" } } },
  {
    files: ["src/**/*.ts", "web/**/*.{ts,tsx}"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
  },
);
