// Bundles the project in the working directory: node project.mjs ENTRY OUTPUT [RUNTIME SNAPSHOT]
//
// With a runtime, it also loads the bundle and writes a snapshot of that, unless loading needs a job.

import { readFileSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";

import { decodedMappings, TraceMap } from "@jridgewell/trace-mapping";
import { build } from "esbuild";

import { Instance } from "./instance.mjs";

const NO_SOCKETS = 'a handler has no sockets, so use `sql` or `mail` from "jobcell", or a service\'s HTTP API';

/** @type {Record<string, string>} */
const INSTEAD_OF_NODE = {
  crypto: "use the global `crypto`, or the package jose or @noble/hashes",
  fs: 'use `files` from "jobcell"',
  http: "use `fetch`, or the package axios",
  https: "use `fetch`, or the package axios",
  net: NO_SOCKETS,
  tls: NO_SOCKETS,
  zlib: "use `CompressionStream`, or the package fflate",
  stream: "use `ReadableStream`, or install the package stream-browserify under the name stream",
  url: "use the global `URL`",
  path: "use the package pathe",
  child_process: "a handler starts no program, so deploy that as a handler of its own",
};

/** @param {string} path */
const packageOf = (path) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1];

/** Says what cannot be had, and what to take instead. @param {import("esbuild").Message} error */
function explain({ text, location }) {
  const place = location ? `${location.file}:${location.line}: ` : "";
  const who = packageOf(location?.file ?? "") ? `the package ${packageOf(location?.file ?? "")}` : "the handler";
  const name = /^Could not resolve "(?:node:)?(.+)"$/.exec(text)?.[1] ?? "";
  if (isBuiltin(`node:${name}`)) {
    const instead = INSTEAD_OF_NODE[name.split("/")[0] ?? ""] ?? "use a package that also runs in a browser";
    return `${place}${who} needs Node's module ${name}, which a handler does not have\nhelp: ${instead}`;
  }
  if (text.includes('".node" files') || name.endsWith(".node")) {
    return `${place}${who} has native code, which cannot run in a sandbox\nhelp: use a package that also runs in a browser`;
  }
  return place + text + (/^[\w@]/.test(name) ? `\nhelp: run \`npm install ${name}\`` : "");
}

/** @type {import("esbuild").Plugin} */
const globalBuffer = {
  name: "buffer",
  setup(bundler) {
    bundler.onResolve({ filter: /^(node:)?buffer$/ }, () => ({ path: "buffer", namespace: "global" }));
    bundler.onLoad({ filter: /./, namespace: "global" }, () => ({ contents: "module.exports = { Buffer, Blob, File }" }));
  },
};

/** The AWS SDK's parser for browsers needs DOMParser. Its other one needs nothing. @type {import("esbuild").Plugin} */
const awsXmlParser = {
  name: "aws-xml-parser",
  setup(bundler) {
    bundler.onResolve({ filter: /^\.\/xml-parser$/ }, ({ importer, resolveDir }) =>
      packageOf(importer) === "@aws-sdk/xml-builder" ? { path: `${resolveDir}/xml-parser.js` } : undefined,
    );
  },
};

/** @param {string} entry */
async function bundle(entry) {
  const { outputFiles } = await build({
    entryPoints: [entry],
    outfile: "bundle.js",
    bundle: true,
    write: false,
    format: "esm",
    target: "es2024",
    external: ["jobcell"],
    conditions: ["worker", "module"],
    define: { global: "globalThis", "process.env.NODE_ENV": '"production"' },
    tsconfigRaw: {},
    sourcemap: "external",
    sourcesContent: false,
    keepNames: true,
    logLevel: "silent",
    plugins: [globalBuffer, awsXmlParser],
  });
  const [map, code] = [".map", ".js"].map((end) => outputFiles.find(({ path }) => path.endsWith(end))?.text ?? "");
  // For src/trace.ts: the file and the line that each line of the bundle begins in. It takes the first line itself.
  const traced = new TraceMap(map ?? "");
  // At the start of an indented line, esbuild can repeat the place of the line before.
  const firsts = decodedMappings(traced).map((places) => places.find(([column]) => column > 0) ?? places[0]);
  const lines = firsts.map((first) => (first?.[2] === undefined ? "" : `${first[1]} ${first[2] + 1}`));
  return `globalThis.jobcellPlaces = ${JSON.stringify({ files: traced.sources, lines: `;${lines.join(";")}` })};\n${code}`;
}

/** @param {string[]} messages @returns {never} */
function fail(messages) {
  console.error([...new Set(messages)].slice(0, 5).join("\n"));
  process.exit(1);
}

const [entry = "", output = "", runtime, snapshot = ""] = process.argv.slice(2);
const source = await bundle(entry).catch((error) => fail(error.errors?.map(explain) ?? [String(error)]));
writeFileSync(output, source);
if (runtime) {
  const instance = new Instance(readFileSync(runtime));
  const { failure, isLoaded } = instance.preload(source);
  if (failure) fail([failure.val]);
  if (isLoaded && !instance.hasUsedRandom) writeFileSync(snapshot, instance.snapshot());
}
