import { expect, test } from "vitest";
import { JobStore } from "../../../extensions/cron/store.ts";
import { ClawError } from "../../../sdk/protocol/error.ts";

function storageFor(mostKeys) {
  let held = new Map();
  async function update(changes) {
    const next = new Map([...new Map([...held, ...Object.entries(changes)])].filter(([, value]) => value));
    if (next.size > mostKeys) throw new ClawError("STORAGE_FULL", "It is full");
    held = next;
  }
  const below = (prefix) => [...held].filter(([key]) => key.startsWith(prefix));
  return {
    update,
    get: async (key) => held.get(key),
    set: (key, value) => update({ [key]: value }),
    list: async ({ prefix }) => ({ entries: below(prefix).map(([key, value]) => ({ key, value })) }),
  };
}

test("a full store refuses a new job, and gives up history so that the others go on", async () => {
  const store = new JobStore(storageFor(6));
  const job = { id: "a", state: {} };
  const record = (ts) => store.record(job, { ts }, { keep: 200, isLast: false });
  await record(1);
  await record(2);
  await expect(store.save({ id: "b", state: {} }, { isEdit: true })).rejects.toThrow("full");
  await record(3);
  expect([await store.runs("a"), await store.all()]).toEqual([[{ ts: 3 }], [job]]);
});
