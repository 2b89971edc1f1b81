// One operation of the API reference: what it takes, what it gives, and a request to try.

import { send } from "./api.js";
import { folded, html } from "./dom.js";
import { Form } from "./form.js";
import { Outlet } from "./outlet.js";
import { schemaTable } from "./schema-table.js";
import { stackingTable, textColumn } from "./table.js";

const JSON_TYPE = "application/json";
const MOST_CHARACTERS_SHOWN = 50_000;

const pretty = (value) => JSON.stringify(value, null, 2);
const listing = (text) => html("pre", { tabindex: 0 }, text);
const shellQuoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function operationBody(api, operation) {
  const { description, parameters = [], requestBody, responses } = operation;
  const inQuery = parameters.filter((parameter) => parameter.in === "query");
  const query = { properties: Object.fromEntries(inQuery.map(({ name, schema }) => [name, schema])) };
  const answer = responses[200].content[JSON_TYPE];
  const statuses = [
    textColumn("Status", ([status]) => status),
    textColumn("Meaning", ([, response]) => response.description),
    textColumn("Types", ([, response]) => Object.keys(response.content).join(", ")),
  ];
  const refusal = Object.values(responses)
    .slice(1)
    .flatMap(({ content }) => Object.values(content))[0];
  return html(
    "div.operation-body",
    description && html("p.support", description),
    trial(api, operation),
    requestBody &&
      folded("Request body", schemaTable(api, "Request body", requestBody.content[JSON_TYPE].schema)),
    inQuery.length > 0 && folded("Options in the query", schemaTable(api, "Options", query)),
    answer &&
      folded(
        "Answer",
        schemaTable(api, "Answer", answer.schema),
        answer.example && listing(pretty(answer.example)),
      ),
    folded(
      "Statuses and errors",
      stackingTable("Statuses", statuses, Object.entries(responses)),
      refusal && schemaTable(api, "Error", refusal.schema),
    ),
  );
}

function trial(api, { method, path, parameters = [], requestBody, security = api.security }) {
  const form = new Form();
  const fields = parameters
    .filter((parameter) => parameter.in === "path")
    .map(({ name, example }) => form.add({ name, kind: "text" }, example));
  if (requestBody) {
    const example = pretty(requestBody.content[JSON_TYPE].example);
    fields.push(form.add({ name: "body", kind: "lines", wide: true }, example));
    form.input("body").rows = Math.min(example.split("\n").length, 14);
  }
  const address = () =>
    path.slice(1).replace(/{(\w+)}/g, (_, name) => encodeURIComponent(form.input(name).value));
  const body = () => (requestBody ? form.input("body").value : null);

  const command = listing("");
  function writeCommand() {
    const parts = [
      `curl ${shellQuoted(new URL(address(), location.href).href)}`,
      security.length > 0 && '-H "Authorization: Bearer $KEY"',
      requestBody && `-H 'Content-Type: ${JSON_TYPE}'`,
      requestBody && `-d ${shellQuoted(body().replace(/\n\s*/g, ""))}`,
    ];
    command.textContent = parts.filter(Boolean).join(" \\\n  ");
  }
  writeCommand();

  const result = new Outlet("div");
  async function answer(signal) {
    const response = await send(address(), {
      method,
      body: body(),
      headers: { "content-type": JSON_TYPE },
      signal,
    });
    const text = response.headers.get("content-type")?.includes("json")
      ? pretty(await response.json())
      : await response.text();
    const shown =
      text.length > MOST_CHARACTERS_SHOWN ? `${text.slice(0, MOST_CHARACTERS_SHOWN)}\n… and more` : text;
    return [html("p.answer", `Status ${response.status}`), listing(shown)];
  }
  function onsubmit(event) {
    event.preventDefault();
    result.show(answer);
  }
  return html(
    "form.trial",
    { onsubmit, oninput: writeCommand },
    html("div.fields", fields),
    command,
    html("button.primary", "Send"),
    result.node,
  );
}
