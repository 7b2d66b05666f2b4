// Writes state in OpenClaw's formats, and imports it in this process.
import { hash } from "node:crypto";
import { lstatSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import Sqlite from "better-sqlite3";
import { Importer } from "../../clients/import/importer.ts";
import { readConfig } from "../../core/state/config/load.ts";
import { homePaths } from "../../core/state/paths.ts";
import { createHome } from "./gateway.ts";
import { onEnd } from "./lifetime.ts";
import { writeFiles } from "./temp.ts";

export const LAST_WEEK = Date.now() - 7 * 86_400_000;

const blocks = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : content);
const message = (fields) => ({ type: "message", message: fields });
export const user = (content, more = {}) => message({ role: "user", content, ...more });
export const answer = (content, more = {}) =>
  message({
    role: "assistant",
    content: blocks(content),
    provider: "test",
    model: "test-model",
    stopReason: "stop",
    usage: { input: 10, output: 2 },
    ...more,
  });
export const toolUse = (id, name, args, result) => [
  answer([{ type: "toolCall", id, name, arguments: args }], { stopReason: "toolUse" }),
  message({ role: "toolResult", toolCallId: id, toolName: name, content: blocks(result), isError: false }),
];

/** A header and these events, each `e<index>` and the child of the one before unless it says otherwise. */
export const eventsOf = (events) => [
  { type: "session", version: 3, id: "header" },
  ...events.map((event, index) => ({
    id: `e${index}`,
    parentId: index > 0 ? `e${index - 1}` : null,
    timestamp: new Date(LAST_WEEK + index * 1000).toISOString(),
    ...event,
  })),
];
export const jsonLines = (events) =>
  `${eventsOf(events)
    .map((event) => JSON.stringify(event))
    .join("\n")}\n`;

/** The files of an agent's sessions in 2026.3, from `{ key: [events, about?] }`. */
export function sessionFiles(sessions, agent = "main") {
  const files = { [`agents/${agent}/sessions/sessions.json`]: {} };
  for (const [rest, [events, about = {}]] of Object.entries(sessions)) {
    const sessionId = about.sessionId ?? `${agent}-${rest.replace(/\W/g, "")}`;
    const name = `agents/${agent}/sessions/${sessionId}.jsonl`;
    files[`agents/${agent}/sessions/sessions.json`][`agent:${agent}:${rest}`] = {
      sessionId,
      sessionFile: `/home/before/.openclaw/${name}`,
      ...about,
    };
    files[name] = typeof events === "string" ? events : jsonLines(events);
  }
  return files;
}

/** A database that stays open, as a running OpenClaw's does, with all its rows still in the WAL. */
export function liveDatabase(file, tables) {
  mkdirSync(dirname(file), { recursive: true });
  const db = new Sqlite(file);
  onEnd(() => db.close());
  db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA wal_autocheckpoint = 0");
  const stored = (value) =>
    typeof value === "object" && value !== null && !Buffer.isBuffer(value) ? JSON.stringify(value) : (value ?? null);
  for (const [table, rows] of Object.entries(tables)) {
    const columns = [...new Set(rows.flatMap(Object.keys))];
    db.exec(`CREATE TABLE ${table} (${columns})`);
    const insert = db.prepare(`INSERT INTO ${table} VALUES (${columns.map(() => "?")})`);
    for (const row of rows) insert.run(columns.map((column) => stored(row[column])));
  }
  return db;
}

/** Each entry below a folder, with its time and content. */
export function fingerprintOf(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true }).map((entry) => {
    const path = join(entry.parentPath, entry.name);
    // Closing any handle on a database drops this process's locks, which no test here relies on.
    return [path, lstatSync(path).mtimeMs, entry.isFile() && hash("sha256", readFileSync(path))];
  });
}

/** A fresh claw home beside a `~/.openclaw` with these files. `files` may be a function of that folder. */
export function moving(files, homeOptions = {}) {
  const home = createHome(homeOptions);
  const source = join(home.user, ".openclaw");
  writeFiles(source, typeof files === "function" ? files(source) : files);
  async function run({ owners = undefined, skip = [], between = () => {} } = {}) {
    const importer = new Importer(source, home.env);
    try {
      const review = await importer.rehearse({ owners, skip });
      await between(review);
      return (await importer.perform({ owners, skip }, review)).report;
    } finally {
      importer.close();
    }
  }
  const config = () => readConfig(homePaths(home.env), home.env, home.path).loaded.config;
  return { home, source, run, config, grow: (more) => writeFiles(source, more) };
}

/** The reasons given for one name, as one text. */
export const reasonsFor = (remarks, name) =>
  remarks.flatMap((each) => (each.name.includes(name) ? each.reason : [])).join("\n");
