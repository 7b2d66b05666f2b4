// Searching, in this process over real SQLite. The sandbox, the files and the providers are in test/e2e/memory.test.ts.
import { DatabaseSync } from "node:sqlite";
import fc from "fast-check";
import { getLoadablePath } from "sqlite-vec";
import { describe, expect, test } from "vitest";
import { chunksOf, linesOf } from "../../../extensions/memory-core/chunks.ts";
import { Embedder } from "../../../extensions/memory-core/embedder.ts";
import { dayOf } from "../../../extensions/memory-core/notes.ts";
import { search } from "../../../extensions/memory-core/search.ts";
import { settingsOf } from "../../../extensions/memory-core/settings.ts";
import { sketchOf } from "../../../extensions/memory-core/sketch.ts";
import { Store } from "../../../extensions/memory-core/store.ts";
import { Vectors } from "../../../extensions/memory-core/vectors.ts";
import { memoryEntries, withoutLapsed } from "../../../sdk/protocol/memory-entries.ts";
import { onEnd } from "../../support/lifetime.ts";

const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString().slice(0, 10);

/** Gives a search over these notes. `near` is the cosine of each, by path. */
async function indexed(notes, memorySearch = {}, near = undefined) {
  const sqlite = new DatabaseSync(":memory:", { allowExtension: true });
  sqlite.loadExtension(getLoadablePath());
  onEnd(() => sqlite.close());
  const run = ({ sql, params = [] }) => {
    if (sql.includes(";")) return { rows: sqlite.exec(sql) ?? [] };
    return {
      rows: sqlite.prepare(sql).all(...params.map((each) => (Number.isInteger(each) ? BigInt(each) : (each ?? null)))),
    };
  };
  const db = {
    all: async (sql, params) => run({ sql, params }).rows,
    run: async (sql, params) => run({ sql, params }),
    batch: async (statements) => statements.map(run),
  };
  const settings = settingsOf({ agents: { defaults: { userTimezone: "UTC", memorySearch } } }, "main");
  const store = new Store(db, "main");
  await store.prepare("test", false);
  await store.put(
    Object.entries(notes).map(([path, text]) => {
      const lines = linesOf(text);
      const chunks = chunksOf(lines, settings.chunking, memoryEntries(lines, "UTC"));
      return { path, origin: "memory", stamp: "1", day: dayOf(path), chunks };
    }),
  );
  const vectors = new Vectors(store);
  const cosineOf = (text) => near[Object.keys(notes).find((path) => notes[path] === text)] ?? 0;
  const embed = async (texts) =>
    texts.map(cosineOf).map((cosine) => Float32Array.of(cosine, Math.sqrt(1 - cosine ** 2)));
  while (near && (await vectors.fillSome("model", embed)) !== "done");
  const meaning = near && { model: "model", vector: Float32Array.of(1, 0), sketches: await vectors.sketches() };
  return Object.assign((query, options = {}) => search(store, settings, { query, ...options }, meaning), { store });
}

const pathsOf = (results) => results.map(({ path }) => path);

describe("keywords", () => {
  const notes = [
    ["周五去杭州见客户", "杭州", "我什么时候去杭州？", "客户"],
    ["下个月广州有展会，住在天河区", "广州", "展会在哪里"],
    ["家里的猫名字是咪咪", "猫", "我的猫叫什么？"],
    ["用Kubernetes部署了支付服务v2", "kubernetes", "支付", "Kubernetes部署"],
    ["来週の火曜日に歯医者の予約がある", "予約", "歯医者はいつですか"],
    ["ｺｰﾋｰは深煎りが好き", "コーヒー", "どんなコーヒーが好きですか"],
    ["금요일에 부산에서 회의를 한다", "부산", "회의는 언제야?"],
    ["새 차를 샀다", "차", "내 차는 뭐야?"],
    ["วันศุกร์นี้ต้องไปโรงพยาบาลตอนเช้า", "โรงพยาบาล", "ต้องไปโรงพยาบาลเมื่อไหร่"],
    ["แมวชอบกินปลาและดื่มน้ำ", "ปลา", "น้ำ", "แมวของฉันชอบกินอะไร"],
    ["Met Zoë at the café in São Paulo", "cafe", "ZOE", "sao paulo", "cafe\u0301"],
    ["Spare batteries and two boxes of knives are in the shed", "battery", "box", "Where is the knife?"],
    ["My son has a peanut allergy", "allergies", "What is my son allergic to?", "son"],
    ["Las reuniones son los lunes, con las luces apagadas", "reunión", "luz", "¿Cuándo es la reunión?"],
    ["Die Häuser in der Gartenstraße sind verkauft", "Haus", "gartenstrasse"],
    ["J'ai acheté des journaux à l'aéroport", "journal", "aeroport"],
    ["Встреча с врачами в среду", "врач", "встречи"],
    [
      "Invoice INV-2026-0042 failed with ERR_CONN_RESET at 10.0.0.7:8443",
      "INV-2026-0042",
      "err_conn_reset",
      "10.0.0.7",
    ],
    ["Invoice INV-2026-0043 and 0042 others failed with ERR_RESET at 10.7.0.0", "INV-2026-0043", "ERR_RESET"],
    ["Fixed parseUserToken on GitHub in C++, commit a828e60", "parseusertoken", "token", "github", "c++", "a828e60"],
  ];
  const all = Object.fromEntries(notes.map(([text], index) => [`memory/n${index}.md`, text]));

  test.each(notes.map(([text, ...queries]) => [text, queries]))(
    "%s is first for its words and questions",
    async (text, queries) => {
      const find = await indexed(all);
      for (const query of queries) expect((await find(query))[0]?.snippet, query).toBe(text);
    },
  );

  test("a word that is in no note finds nothing, though others share a character or a beginning", async () => {
    const find = await indexed(all);
    for (const query of ["苏州", "batterer9", "peanuckle", "ปลวก", "서울", "?!"])
      expect(await find(query), query).toEqual([]);
  });

  test("no query is syntax", async () => {
    const find = await indexed(all);
    const piece = fc.oneof(
      fc.constantFrom('"', "*", "NEAR(", " OR ", "terms:", "^", "-", "\0", "ー", "\u0301"),
      fc.string({ unit: "binary" }),
    );
    const property = fc.asyncProperty(fc.array(piece), async (pieces) => {
      expect(pathsOf(await find(`a828e60 ${pieces.join("")}`, { maxResults: 50 }))).toContain("memory/n19.md");
    });
    await fc.assert(property, { seed: 7, numRuns: 100 });
  });

  test("a hit deep in a long note comes once, and its lines hold the snippet", async () => {
    const lines = Array.from({ length: 400 }, (_, at) => `- Watered plant number ${at} as usual`);
    for (const at of [0, 40, 41, 222, 399]) {
      const changed = lines.with(at, "- The safe's code is with Priya");
      const results = await (await indexed({ "memory/a.md": changed.join("\r\n") }))("Who has the code of the safe?");
      expect(results).toHaveLength(1);
      const [{ snippet, startLine, endLine, citation }] = results;
      expect(snippet).toContain("Priya");
      expect(snippet).toBe(changed.slice(startLine - 1, endLine).join("\n"));
      expect(citation).toBe(`memory/a.md#L${startLine}-L${endLine}`);
    }
  });

  test("the oldest note is found by two words that are each in most of the others", async () => {
    const others = Array.from({ length: 3200 }, (_, at) => [`n${at}`, at % 2 ? "red" : "bus"]);
    const find = await indexed({ oldest: "red bus", ...Object.fromEntries(others) });
    expect((await find("red bus"))[0].path).toBe("oldest");
  });

  test("a word in the middle of one very long line is in the snippet", async () => {
    const find = await indexed({ "memory/a.md": `${"lorem ipsum ".repeat(900)}quokka ${"dolor sit ".repeat(900)}` });
    expect((await find("quokka")).map(({ snippet }) => snippet.includes("quokka"))).toEqual([true]);
  });
});

describe("ranking", () => {
  test("one word of a long question passes the default minScore, but not a higher one", async () => {
    const find = await indexed({ a: "The plumber is Ravi" });
    const question = "Which plumber repaired our leaking upstairs bathroom radiator last winter?";
    expect(pathsOf(await find(question))).toEqual(["a"]);
    expect(await find(question, { minScore: 0.8 })).toEqual([]);
  });

  test("embeddings add what is near, leave out what is far, and do not bury an exact identifier", async () => {
    const notes = { exact: "Ticket QX-771 is closed", near: "A support case", far: "Soup" };
    const near = { exact: 0.1, near: 0.7, far: 0.2 };
    expect(pathsOf(await (await indexed(notes, {}, near))("QX-771"))).toEqual(["exact", "near"]);
    const byMeaning = await indexed(notes, { query: { hybrid: { enabled: false } } }, near);
    expect(pathsOf(await byMeaning("QX-771"))).toEqual(["near"]);
  });

  test("the nearest of many is found by meaning alone, unless it has expired", async () => {
    const others = Array.from({ length: 300 }, (_, at) => [`n${at}`, `Other ${at}`]);
    const notes = { best: "Automobile", gone: "Van [expires: 2020-01-01]", ...Object.fromEntries(others) };
    expect(pathsOf(await (await indexed(notes, {}, { best: 0.8, gone: 0.9 }))("car"))).toEqual(["best"]);
  });

  test("an embedding that arrives after the index was made again is tied to no other chunk", async () => {
    const { store } = await indexed({ a: "Automobile" });
    const vectors = new Vectors(store);
    await vectors.fillSome("model", async () => {
      vectors.close();
      await store.prepare("test", true);
      await store.put([
        { path: "b", origin: "memory", stamp: "1", chunks: chunksOf(["Soup"], { tokens: 40, overlap: 0 }, []) },
      ]);
      return [Float32Array.of(1, 0)];
    });
    expect(await store.counts()).toMatchObject({ chunks: 1, embedded: 0 });
  });

  test("time decay halves an old daily note's score, hides none, and spares MEMORY.md", async () => {
    const [recent, old] = [0, 60].map((days) => `memory/${daysAgo(days)}.md`);
    const notes = { [recent]: "standup moved", [old]: "standup moved", "MEMORY.md": "standup moved" };
    const find = await indexed(notes, { query: { hybrid: { temporalDecay: { enabled: true } } } });
    const scores = Object.fromEntries((await find("standup")).map(({ path, score }) => [path, score]));
    expect(scores["MEMORY.md"]).toBe(scores[recent]);
    expect(scores[old] / scores[recent]).toBeCloseTo(0.25);
  });

  test("MMR puts a different note ahead of a near copy", async () => {
    const notes = {
      a: "router vlan set up at home",
      b: "router vlan set up at home too",
      c: "Asked Omar which router and vlan his office in Leeds uses",
    };
    const mmr = { query: { hybrid: { mmr: { enabled: true } } } };
    expect(pathsOf(await (await indexed(notes))("router vlan", { maxResults: 2 }))).toEqual(["a", "b"]);
    expect(pathsOf(await (await indexed(notes, mmr))("router vlan", { maxResults: 2 }))).toEqual(["a", "c"]);
  });

  test("sketches of near vectors share more bits than those of far ones", () => {
    const wave = (phase) => Float32Array.from({ length: 1536 }, (_, at) => Math.sin(at * at + phase));
    const bits = (phase) => [...sketchOf(wave(phase))].flatMap((byte) => [...byte.toString(2).padStart(8, "0")]);
    const own = bits(0);
    const differing = (phase) => bits(phase).filter((bit, at) => bit !== own[at]).length / 1024;
    for (const angle of [0.3, 0.8, 1.5]) expect(differing(angle)).toBeCloseTo(angle / Math.PI, 1);
  });
});

describe("entries", () => {
  test.each([
    "- Gate code 1111 [expires: 2020-01-01]",
    "- Gate code 1111 <!-- source: gate; Expires=2020-01-01T10:00Z -->",
    "- Gate code (expires: 2020-01-01)\n  - it is 1111",
    "- Gate code 1111 [source: Gate] [date: 2020-01-01]\n- Gate moved [source: gate, date: 2020-01-01 09:00]",
  ])("%j is recalled neither by search nor in the prompt, and its neighbours are", async (entry) => {
    const text = `# Home\n- Gate is green\n${entry}\n- Gate key 2222 [expires: ${daysAgo(0)}]\n- Gate history (source: Wikipedia)`;
    const found = await (await indexed({ a: text }))("gate");
    for (const shown of [found.map(({ snippet }) => snippet).join(), withoutLapsed([text], Date.now(), "UTC")[0]]) {
      expect(shown).not.toContain("1111");
      for (const kept of ["green", "2222", "Wikipedia"]) expect(shown).toContain(kept);
    }
  });

  test("a newer entry in another file supersedes, even where only the older one matches", async () => {
    const find = await indexed({
      older: "---\nsource: address\ndate: 2024-05-01\n---\nLives in Porto",
      newer: "- Lives in Leeds [source: address, date: 2025-05-01]",
      other: "- Works in Porto [source: job, date: 2020-01-01]",
    });
    expect(pathsOf(await find("Porto"))).toEqual(["other"]);
  });

  test("a day ends in the owner's zone, and what is no date or stands in code expires nothing", () => {
    const at = Date.parse("2027-01-01T20:00Z");
    expect(withoutLapsed(["a [expires: 2027-01-01]"], at, "Asia/Tokyo")).toEqual([""]);
    const kept = [
      "a [expires: 2027-01-01]",
      "b [expires: 2020-02-30]",
      "```\nc [expires: 2020-01-01]\n```",
      "Visa expires: 2020-01-01",
    ];
    expect(withoutLapsed(kept, at, "Europe/Lisbon")).toEqual(kept);
  });
});

test("chunks keep to their size, overlap, and together hold every word", () => {
  const line = fc
    .array(fc.constantFrom("word ", "杭州", "😀", "x", "# "), { maxLength: 150, size: "max" })
    .map((parts) => parts.join(""));
  const property = fc.property(fc.array(line, { maxLength: 20 }), (lines) => {
    const chunks = chunksOf(lines, { tokens: 40, overlap: 0 }, []);
    const bare = (texts) => texts.join("").replace(/\s/g, "");
    expect(bare(chunks.map(({ text }) => text))).toBe(bare(lines));
    for (const { text } of chunks) expect(text.isWellFormed() && text.length <= 161).toBe(true);
  });
  fc.assert(property, { seed: 7, numRuns: 50 });
  const [first, second] = chunksOf(Array(100).fill("x".repeat(39)), { tokens: 400, overlap: 80 }, []);
  expect([first.endLine, second.startLine]).toEqual([40, 33]);
});

test("an agent's own settings win over the defaults, and 2026.9's spelling over 2026.3's", () => {
  const query = (maxResults) => ({ query: { maxResults } });
  const config = {
    memory: { search: { ...query(2), extraPaths: ["a"] } },
    agents: {
      defaults: { memorySearch: { query: { maxResults: 1, minScore: 0.1 } } },
      list: [{ id: "x", memorySearch: { ...query(3), extraPaths: ["b"] } }],
    },
  };
  expect(settingsOf(config, "main")).toMatchObject({ maxResults: 2, minScore: 0.1 });
  expect(settingsOf(config, "x")).toMatchObject({ maxResults: 3, extraPaths: [{ path: "b" }, { path: "a" }] });
});

test("a chunk that is too long for the model is embedded by its start, and the fallback serves while it is down", async () => {
  let isDown = false;
  const models = {
    find: async (_task, { provider = "first" }) => ({ provider, model: "small" }),
    async embed({ texts }) {
      if (isDown || texts.some((text) => text.length > 10)) throw new Error("refused");
      return { vectors: texts.map((text) => Float32Array.of(text.length)) };
    },
  };
  const call = { models, signal: new AbortController().signal };
  const embedder = new Embedder(settingsOf({ memory: { search: { fallback: "second" } } }, "main"));
  const both = await embedder.models(call);
  expect(await embedder.embedChunks(call, both[0], ["abc", "x".repeat(16)])).toEqual([
    Float32Array.of(3),
    Float32Array.of(8),
  ]);
  expect(embedder.available(both).provider).toBe("first");
  isDown = true;
  expect(await embedder.embedChunks(call, both[0], ["abc"])).toBeUndefined();
  expect(embedder.available(both).provider).toBe("second");
});
