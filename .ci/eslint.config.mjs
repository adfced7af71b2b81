// ESLint's recommended rules. .ci/lint says in LINT_DIR where it has installed them.
import { createRequire } from "node:module";

const require = createRequire(`${process.env.LINT_DIR}/`);
const globals = require("globals");

export default [
  require("@eslint/js").configs.recommended,
  { files: ["**/*.js"], languageOptions: { sourceType: "script", globals: globals.browser } },
  // These run in Node.js, and hand functions to a browser.
  { files: ["**/*.mjs"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
