import { signal } from "@preact/signals";
import type { VNode } from "preact";
import type { Answer } from "../../../extensions/memory-core/memory.ts";
import { chosenAgent } from "../files/workspace.ts";
import { useQuery } from "../gateway/asking.ts";
import { hrefOf } from "../shell/route.ts";
import { AgentChoice, SearchBox } from "../widgets/controls.tsx";
import { Empty, Loaded, Notes, Page, Section } from "../widgets/page.tsx";
import { words } from "./words.ts";

/** Kept, so that coming back from a note shows the same results. */
const text = signal("");

export function MemoryPage(): VNode {
  return (
    <Page intro={words.intro}>
      <div class="toolbar">
        <SearchBox label={words.search} value={text.value} onSearch={(typed) => (text.value = typed)} />
        <AgentChoice value={chosenAgent.value} onChange={(id) => (chosenAgent.value = id)} />
      </div>
      {text.value ? (
        <Results />
      ) : (
        <Empty icon="book" title={words.start} hint={words.startHint}>
          <a class="button" href={hrefOf({ page: "files", item: "MEMORY.md" })}>
            {words.openNotes}
          </a>
        </Empty>
      )}
    </Page>
  );
}

function Results(): VNode {
  const options = { query: text.value, agent: chosenAgent.value, maxResults: "20" };
  const query = useQuery<{ json: Answer }>("plugins.cli", { command: "memory search", args: [], options });
  return (
    <Loaded query={query} advice={words.unavailable}>
      {({ json: { results, mode, warning } }) => (
        <>
          <Notes lines={warning ? [warning] : []} />
          {results.length === 0 ? (
            <Empty icon="search" title={words.nothing} hint={words.nothingHint} />
          ) : (
            <Section title={words.modes[mode]}>
              <ol class="box lines">
                {results.map(({ path, startLine, endLine, snippet, source }) => (
                  <li key={`${path}:${startLine}`} class="padded">
                    <div class="row">
                      {source === "sessions" ? (
                        words.conversation
                      ) : (
                        <a href={hrefOf({ page: "files", item: path })}>{path}</a>
                      )}
                      <small>{words.lines(startLine, endLine)}</small>
                    </div>
                    <p class="snippet" dir="auto">
                      {snippet}
                    </p>
                  </li>
                ))}
              </ol>
            </Section>
          )}
        </>
      )}
    </Loaded>
  );
}
