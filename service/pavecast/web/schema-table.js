// A JSON Schema as a table of its fields.

import { html } from "./dom.js";
import { stackingTable, textColumn } from "./table.js";
import { exact } from "./words.js";

export function schemaTable(api, title, schema) {
  /** Follows a reference. Of alternatives it takes the first, which is the layout in rows. */
  function resolved({ $ref, oneOf, anyOf, ...own }) {
    const inner = $ref ? api.components.schemas[$ref.split("/").at(-1)] : (oneOf ?? anyOf)?.[0];
    return inner ? { ...resolved(inner), ...own } : own;
  }

  function fields(holder, prefix) {
    if (holder.items) return fields(resolved(holder.items), `${prefix}[]`);
    return Object.entries(holder.properties ?? {}).flatMap(([name, given]) => {
      const field = {
        ...resolved(given),
        path: prefix ? `${prefix}.${name}` : name,
        needed: holder.required?.includes(name),
      };
      return [field, ...fields(resolved(given), field.path)];
    });
  }

  function typeOf({ type = "any", items }) {
    return items
      ? `list of ${typeOf(resolved(items))}`
      : [type]
          .flat()
          .filter((name) => name !== "null")
          .join(" or ");
  }

  const columns = [
    textColumn("Field", ({ path, needed }) => [html("code", path), needed && html("small", "required")]),
    textColumn("Type", typeOf),
    textColumn("Meaning", (field) => [withCode(field.description ?? ""), html("small", accepted(field))]),
  ];
  return stackingTable(title, columns, fields(resolved(schema), ""));
}

const withCode = (text) => text.split("`").map((part, at) => (at % 2 ? html("code", part) : part));

function accepted({ enum: choices, minimum, maximum, default: usual = null }) {
  const facts = [
    choices && `One of ${choices.filter((choice) => choice !== null).join(", ")}.`,
    minimum !== undefined &&
      (maximum === undefined
        ? `At least ${exact(minimum)}.`
        : `From ${exact(minimum)} to ${exact(maximum)}.`),
    usual !== null && `Default: ${JSON.stringify(usual)}.`,
  ];
  return facts.filter(Boolean).join(" ");
}
