// Builds a bundled extension that runs in a container, which sees only its own folder of dist/.
import { globSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { build, type Plugin } from "esbuild";
import { INSTALL_ROOT } from "../core/state/paths.ts";

/** Libraries that read their own files cannot be bundled, so the files that they need lie beside the bundle. */
const COPIED: Record<string, string[]> = {
  "playwright-core": ["{index.js,*.json,LICENSE,NOTICE,*.txt}", "lib/*.{js,wasm,LICENSE}"],
};

/** The files of its folder, by name. */
export async function buildContainerExtension(root: string, main: string): Promise<Map<string, Uint8Array>> {
  const used = new Set<string>();
  const copies: Plugin = {
    name: "copies",
    setup(build): void {
      build.onResolve({ filter: /^claw\/sdk$/ }, () => ({ path: join(INSTALL_ROOT, "sdk", "index.ts") }));
      build.onResolve({ filter: new RegExp(`^(${Object.keys(COPIED).join("|")})$`) }, ({ path }) => {
        used.add(path);
        return { path: `./${path}/index.js`, external: true };
      });
    },
  };
  const { outputFiles } = await build({
    ...{ absWorkingDir: root, entryPoints: [`./${main}`], bundle: true, write: false, minify: true },
    ...{ platform: "node", format: "cjs", target: "node24", supported: { "dynamic-import": false } },
    plugins: [copies],
  });
  const files = new Map(outputFiles.map(({ contents }) => ["bundle.cjs", contents]));
  for (const library of used) {
    const cwd = join(INSTALL_ROOT, "node_modules", library);
    for (const name of globSync(COPIED[library] ?? [], { cwd }))
      files.set(join(library, name), await readFile(join(cwd, name)));
  }
  return files;
}
