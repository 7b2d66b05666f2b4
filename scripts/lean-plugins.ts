// Plugins for esbuild that spare a start code or work.
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Plugin } from "esbuild";

/** `import` runs every lazy getter of a built-in module: for node:http alone, that loads all of undici. */
export const lazyBuiltins: Plugin = {
  name: "lazy-builtins",
  setup(build): void {
    build.onResolve({ filter: /^node:/ }, ({ path, kind }) =>
      kind === "import-statement" ? { path, namespace: "builtin" } : undefined,
    );
    build.onLoad({ filter: /^/, namespace: "builtin" }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule("${path}");`,
    }));
  },
};

/** For modules that are imported by files which a command needs, and that it seldom uses. Each loads at its first use. */
export function loadedOnUse(names: string[]): Plugin {
  const filter = new RegExp(`^(node:)?(${names.join("|")})$`);
  return {
    name: "loaded-on-use",
    setup(build): void {
      build.onResolve({ filter, namespace: "file" }, ({ path }) => ({ path, namespace: "on-use" }));
      build.onLoad({ filter: /^/, namespace: "on-use" }, ({ path }) => {
        const real = createRequire(import.meta.url)(path);
        const keys = Object.keys(real).filter((key) => key !== "default");
        const contents = `const real = () => require("${path}");
          ${typeof real === "function" ? "module.exports = (...args) => real()(...args);" : ""}
          for (const key of ${JSON.stringify(keys)})
            Object.defineProperty(module.exports, key, { enumerable: true, get: () => real()[key] });`;
        return { contents, resolveDir: import.meta.dirname };
      });
    },
  };
}

/** Leaves out dockerode's SSH client, which has native parts, and its BuildKit support. claw uses neither. */
export const leanDockerode: Plugin = {
  name: "lean-dockerode",
  setup(build): void {
    build.onResolve({ filter: /^\.\/(ssh|session|buildkit)$/ }, ({ path, importer }) =>
      /node_modules.docker(ode|-modem).lib/.test(importer) ? { path, namespace: "unused" } : undefined,
    );
    build.onLoad({ filter: /^/, namespace: "unused" }, () => ({ contents: "" }));
  },
};

/** Leaves out pacote's git and folder fetchers, which run a package's scripts, and Sigstore. claw uses none of them. */
export const leanPacote: Plugin = {
  name: "lean-pacote",
  setup(build): void {
    build.onResolve({ filter: /^(\.\/(git|dir|file)\.js|sigstore|tar)$/ }, ({ path, importer }) =>
      /node_modules.pacote.lib/.test(importer) ? { path, namespace: "unused" } : undefined,
    );
  },
};

/** For a script that runs only some commands. It leaves out the other verbs' code, and the `unused` that those load later. */
export function onlyCommands(commands: string[], unused: string[] = []): Plugin {
  return {
    name: "only-commands",
    setup(build): void {
      build.onResolve({ filter: /\.ts$/ }, ({ path, importer, resolveDir, kind }) => {
        const isIt = (name: string): boolean => join(resolveDir, path).endsWith(join("/", `${name}.ts`));
        const isLeftOut = /cli.verbs./.test(importer)
          ? !commands.some(isIt)
          : [...unused, "contributed-verbs"].some(isIt);
        return kind === "dynamic-import" && isLeftOut ? { external: true } : undefined;
      });
    },
  };
}

/** Makes one module of TypeBox's seven hundred. In a script each would be set up by a function, and none be shaken out. */
export const flatTypeBox: Plugin = {
  name: "flat-typebox",
  setup(build): void {
    build.onResolve({ filter: /^typebox(\/schema)?$/ }, ({ path }) => ({ path, namespace: "flat" }));
    build.onLoad({ filter: /^/, namespace: "flat" }, async ({ path }) => {
      const stdin = { contents: `export * from "${path}";`, resolveDir: import.meta.dirname };
      const { outputFiles } = await build.esbuild.build({ stdin, bundle: true, format: "esm", write: false });
      return { contents: outputFiles[0]?.text };
    });
  },
};

/** Puts JSON in the place of the two largest modules that only make schemas. No other schema may be made of theirs. */
export const bakedSchemas: Plugin = {
  name: "baked-schemas",
  setup(build): void {
    build.onLoad({ filter: /(core.state.config.schema|sdk.protocol.manifest)\.ts$/ }, async ({ path }) => {
      const exported = Object.entries(await import(pathToFileURL(path).href)).map(([name, value]) => {
        if (typeof value === "function" || value instanceof RegExp) throw new Error(`${name} of ${path} is not JSON`);
        return `export const ${name} = /* @__PURE__ */ JSON.parse(${JSON.stringify(JSON.stringify(value))});`;
      });
      return { contents: exported.join("\n") };
    });
  },
};

/** Takes in better-sqlite3's dozen files, all but the one that finds its binary. */
export const inlineSqlite: Plugin = {
  name: "inline-sqlite",
  setup(build): void {
    build.onResolve({ filter: /^better-sqlite3$/, namespace: "binding" }, () => ({ external: true }));
    build.onResolve({ filter: /^\.\/binding$/ }, ({ path, importer }) =>
      /better-sqlite3.lib/.test(importer) ? { path, namespace: "binding" } : undefined,
    );
    build.onLoad({ filter: /^/, namespace: "binding" }, () => ({
      contents: `const files = require.resolve.paths("better-sqlite3").map((folder) => folder + "/better-sqlite3/lib/binding.js");
        module.exports = require(files.find(require("node:fs").existsSync) ?? files[0]);`,
    }));
  },
};

/** For a script in dist/. Node's first look at a package's `exports` takes as long as reading the config. */
export const knownRoot: Plugin = {
  name: "known-root",
  setup(build): void {
    build.onLoad({ filter: /core.state.install-root\.ts$/ }, () => ({
      contents: 'import { dirname } from "node:path"; export const INSTALL_ROOT = dirname(import.meta.dirname);',
    }));
  },
};
