// A form for any part of a JSON Schema.
import type { TargetedSubmitEvent, VNode } from "preact";
import { formatKeyPath, isRecord, valueAt } from "../../../core/state/config/key-path.ts";
import { Button } from "../widgets/controls.tsx";
import { Fold } from "../widgets/page.tsx";
import { asShape, controlFor, titleOf } from "./controls.ts";
import { edit } from "./edits.ts";
import { type NodeProps, Setting } from "./setting.tsx";
import { words } from "./words.ts";

/** One that the owner named, or added to a list, and so may remove. */
type Child = NodeProps & { isOwn: boolean };

export function childrenOf({ shape, path, value }: NodeProps): Child[] {
  if (controlFor(shape, value) === "list") {
    return (Array.isArray(value) ? value : []).map((element, at) => {
      const title = String(valueAt(element, ["id"]) ?? valueAt(element, ["name"]) ?? `#${at + 1}`);
      return { shape: asShape(shape.items), path: [...path, at], title, value: element, isOwn: true };
    });
  }
  const described = new Map(Object.entries(asShape(shape.properties)));
  const keys = new Set([...described.keys(), ...Object.keys(isRecord(value) ? value : {})]);
  return [...keys].map((key) => {
    const own = asShape(described.get(key) ?? shape.additionalProperties);
    const title = described.has(key) ? String(own.title ?? titleOf(key)) : key;
    return { shape: own, path: [...path, key], title, value: valueAt(value, [key]), isOwn: !described.has(key) };
  });
}

export const isGroup = ({ shape, value }: NodeProps): boolean => ["object", "list"].includes(controlFor(shape, value));

export function SchemaNode({ isOwn, leads, ...node }: NodeProps & { isOwn?: boolean; leads?: boolean }): VNode {
  const control = controlFor(node.shape, node.value);
  if (control !== "object" && control !== "list") return <Setting control={control} {...node} />;
  const key = formatKeyPath(node.path);
  const summary = (
    <span class="line-text">
      <strong>{node.title}</strong>
      <small>{String(node.shape.description ?? "")}</small>
    </span>
  );
  const isFresh = isOwn && isRecord(node.value) && Object.keys(node.value).length === 0;
  return (
    <Fold class="setting-group" summary={summary} startsOpen={isFresh || leads}>
      {() => (
        <div class="setting-children">
          <SchemaFields {...node} />
          {isOwn && (
            <Button
              isSmall
              look="danger"
              label={words.labelled(words.remove, key)}
              onClick={() => edit(node.path, undefined)}
            >
              {words.remove}
            </Button>
          )}
        </div>
      )}
    </Fold>
  );
}

export function SchemaFields(node: NodeProps): VNode {
  const { shape, path, value } = node;
  const children = childrenOf(node);
  const isList = controlFor(shape, value) === "list";
  const inOrder = isList ? children : children.toSorted((a, b) => Number(isGroup(a)) - Number(isGroup(b)));
  const add = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const name = String(new FormData(event.currentTarget).get("name")).trim();
    const blank = { object: {}, list: [], lines: [], json: {}, secret: "", text: "", choice: "" };
    if (isList) edit([...path, children.length], {});
    else if (name && valueAt(value, [name]) === undefined) {
      edit([...path, name], blank[controlFor(asShape(shape.additionalProperties), undefined)]);
    }
    event.currentTarget.reset();
  };
  const addLabel = words.labelled(words.add, formatKeyPath(path));
  return (
    <div class="box lines">
      {/* A list's length is in the key, or a field would keep the text of the element that was removed before it. */}
      {inOrder.map((child, at) => (
        <SchemaNode
          key={`${child.path.at(-1)} ${isList && children.length}`}
          leads={at === 0 && path.length === 1}
          {...child}
        />
      ))}
      {(isList || isRecord(shape.additionalProperties)) && (
        <form class="line" onSubmit={add}>
          {!isList && (
            <input
              class="control"
              name="name"
              placeholder={words.newKey}
              aria-label={`${words.newKey}: ${formatKeyPath(path)}`}
              autocomplete="off"
              required
            />
          )}
          <Button isSmall label={addLabel}>
            {words.add}
          </Button>
        </form>
      )}
    </div>
  );
}
