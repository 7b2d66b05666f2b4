import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { formatKeyPath, valueAt } from "../../../core/state/config/key-path.ts";
import { GatewayError } from "../../connection.ts";
import { type Query, useAction, useQuery } from "../gateway/asking.ts";
import { request } from "../gateway/link.ts";
import { loadSetupStatus } from "../setup/status.ts";
import { go, hrefOf } from "../shell/route.ts";
import { Button, SearchBox } from "../widgets/controls.tsx";
import { Problem, Sentence } from "../widgets/form.tsx";
import { Empty, Loaded, Page, type PageProps, Section } from "../widgets/page.tsx";
import { asShape, type Shape } from "./controls.ts";
import { applied, edits } from "./edits.ts";
import { childrenOf, isGroup, SchemaFields, SchemaNode } from "./schema-form.tsx";
import { Secrets } from "./secrets.tsx";
import type { NodeProps } from "./setting.tsx";
import { words } from "./words.ts";

interface ConfigFile {
  parsed: unknown;
  hash: string;
  issues: { path: string; message: string; remedy?: string }[];
}

type Part = NodeProps & { id: string; group: keyof typeof words.groups };

const STORED_SECRETS = "stored-secrets";
const UNSHOWN = ["$schema", "meta"];
const MAX_FOUND = 40;

/** The config's top-level keys, the most used first, and each plugin that has settings. */
function partsOf(schema: Shape, config: unknown): Part[] {
  const names = new Map(Object.entries(words.sections));
  const top = new Map(
    childrenOf({ shape: schema, path: [], title: "", value: config }).map((node) => [String(node.path[0]), node]),
  );
  const general = [...new Set([...names.keys(), ...top.keys()])].flatMap((id): Part[] => {
    const node = top.get(id);
    return node && !UNSHOWN.includes(id) ? [{ ...node, id, title: names.get(id) ?? node.title, group: "general" }] : [];
  });
  const entries = valueAt(schema, ["properties", "plugins", "properties", "entries", "properties"]);
  const plugins = Object.entries(asShape(entries)).flatMap(([id, entry]): Part[] => {
    const shape = { ...asShape(valueAt(entry, ["properties", "config"])), description: asShape(entry).description };
    const path = ["plugins", "entries", id, "config"];
    const hasSettings = Object.keys(shape.properties ?? {}).length > 0;
    return hasSettings
      ? [{ shape, path, title: id, value: valueAt(config, path), id: `plugin:${id}`, group: "plugins" }]
      : [];
  });
  return [...general, ...plugins];
}

function matching(node: NodeProps, text: string): NodeProps[] {
  const key = formatKeyPath(node.path);
  if (isGroup(node)) return childrenOf(node).flatMap((child) => matching(child, text));
  const said = `${key} ${node.title} ${node.shape.description ?? ""}`.toLowerCase();
  return text.split(/\s+/).every((word) => said.includes(word)) ? [{ ...node, title: key }] : [];
}

export function SettingsPage({ item }: PageProps): VNode {
  const schema = useQuery<{ schema: Shape }>("config.schema");
  const file = useQuery<ConfigFile>("config.get");
  return (
    <Page intro={words.intro}>
      <Loaded query={schema}>
        {({ schema: shape }) => (
          <Loaded query={file}>{(data) => <Forms schema={shape} file={{ ...file, data }} item={item} />}</Loaded>
        )}
      </Loaded>
    </Page>
  );
}

function Forms({
  schema,
  file,
  item,
}: PageProps & { schema: Shape; file: Query<ConfigFile> & { data: ConfigFile } }): VNode {
  const text = useSignal("");
  /** Fields forget what was typed into them when this changes. */
  const generation = useSignal(0);
  const outcome = useSignal<"saved" | "restart" | undefined>(undefined);
  const action = useAction();
  const { parsed, hash, issues } = file.data;
  const config = applied(parsed ?? {}, edits.value);
  const parts = partsOf(schema, config);
  const current = item === STORED_SECRETS ? undefined : (parts.find(({ id }) => id === item) ?? parts[0]);
  const wanted = text.value.trim().toLowerCase();
  const found = wanted && parts.flatMap((part) => (part.group === "general" ? matching(part, wanted) : []));

  // The list of parts is far longer than most forms, which would be left above the screen.
  useLayoutEffect(() => {
    document.querySelector(".page-scroll")?.scrollTo({ top: 0 });
  }, [current?.id]);

  const startOver = async (): Promise<void> => {
    await file.reload();
    edits.value = [];
    generation.value++;
  };
  const save = async (): Promise<void> => {
    outcome.value = undefined;
    const saving = request<{ restart: { required: boolean } }>("config.set", {
      raw: JSON.stringify(config),
      baseHash: hash,
    });
    const { restart } = await saving.catch(async (error) => {
      if (!(error instanceof GatewayError) || error.details?.code !== "CONFIG_CHANGED") throw error;
      await file.reload();
      throw new Error(words.changedMeanwhile);
    });
    await startOver();
    outcome.value = restart.required ? "restart" : "saved";
    void loadSetupStatus();
  };
  const changeCount = new Set(edits.value.map(({ path }) => formatKeyPath(path))).size;
  return (
    <>
      <Problem
        text={issues.map(({ path, message, remedy }) => `${path}: ${message}${remedy ? `. ${remedy}` : ""}`).join("\n")}
      />
      <div class="toolbar">
        <SearchBox label={words.search} value="" onInput={(typed) => (text.value = typed)} />
      </div>
      <div class="settings">
        {!found && <Contents parts={parts} current={current?.id ?? STORED_SECRETS} />}
        <div key={`${generation.value} ${current?.id}`} class="settings-form">
          {found ? <Found nodes={found} /> : current ? <PartForm part={current} /> : <Secrets />}
        </div>
      </div>
      <div class="save-bar" role="status">
        {changeCount > 0 ? (
          <div class="box">
            <Problem text={action.problem} />
            <span>{words.changes(changeCount)}</span>
            <Button onClick={() => action.run(startOver)}>{words.discard}</Button>
            <Button look="primary" isBusy={action.isBusy} onClick={() => action.run(save)}>
              {words.save}
            </Button>
          </div>
        ) : (
          outcome.value && (
            <p class="box success">
              <Sentence text={words[outcome.value]} />
            </p>
          )
        )}
      </div>
    </>
  );
}

/** Links on a wide screen, and a menu on a narrow one. */
function Contents({ parts, current }: { parts: Part[]; current: string }): VNode {
  const secrets = { id: STORED_SECRETS, title: words.secrets.title, group: "general" } as const;
  const groups = [...Map.groupBy([...parts.slice(0, 2), secrets, ...parts.slice(2)], ({ group }) => group)];
  return (
    <nav class="settings-contents" aria-label={words.section}>
      <select
        class="control"
        aria-label={words.section}
        value={current}
        onChange={(event) => go({ page: "settings", item: event.currentTarget.value })}
      >
        {groups.map(([group, members]) => (
          <optgroup key={group} label={words.groups[group]}>
            {members.map(({ id, title }) => (
              <option key={id} value={id}>
                {title}
              </option>
            ))}
          </optgroup>
        ))}
      </select>
      {groups.map(([group, members]) => (
        <div key={group}>
          {group === "plugins" && <p class="subheading">{words.groups[group]}</p>}
          {members.map(({ id, title }) => (
            <a key={id} href={hrefOf({ page: "settings", item: id })} aria-current={id === current && "page"}>
              {title}
            </a>
          ))}
        </div>
      ))}
    </nav>
  );
}

function PartForm({ part }: { part: Part }): VNode {
  return (
    <Section title={part.title}>
      {part.shape.description && <p class="muted">{String(part.shape.description)}</p>}
      {isGroup(part) ? <SchemaFields {...part} /> : <Found nodes={[part]} />}
    </Section>
  );
}

function Found({ nodes }: { nodes: NodeProps[] }): VNode {
  if (nodes.length === 0) return <Empty icon="search" title={words.noMatch} hint={words.noMatchHint} />;
  return (
    <div class="box lines">
      {nodes.slice(0, MAX_FOUND).map((node) => (
        <SchemaNode key={formatKeyPath(node.path)} {...node} />
      ))}
    </div>
  );
}
