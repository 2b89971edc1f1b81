// The API reference, drawn from the service's own OpenAPI document.

import { get } from "./api.js";
import { button, html, replace, save } from "./dom.js";
import { operationBody } from "./operation.js";
import { Outlet } from "./outlet.js";

const page = new Outlet("div");
replace(document.querySelector("main"), page.node);

page.show(async (signal) => {
  const api = await get("schema/openapi.json", signal);
  const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({
      ...operation,
      path,
      method: method.toUpperCase(),
    })),
  );
  const groups = [...Map.groupBy(operations, ({ tags }) => tags[0])];
  const saveDocument = () => save(new Blob([JSON.stringify(api, null, 2)]), "openapi.json");
  const section = ([tag, own]) =>
    html(
      "section",
      { id: `tag-${tag}` },
      html("h2", tag),
      own.map((operation) => operationBox(api, operation)),
    );
  return html(
    "div.reference",
    html(
      "nav",
      { "aria-label": "Groups" },
      groups.map(([tag]) => html("a", { href: `#tag-${tag}` }, tag)),
    ),
    html(
      "div",
      html("h1", "API reference"),
      html("p.lead", api.info.description, " Each model has its own paths, as each takes its own fields."),
      html(
        "p.support",
        `Version ${api.info.version}. `,
        api.security.length > 0 && "Send your key as “Authorization: Bearer KEY”. ",
        button("Save the OpenAPI document", saveDocument, "link"),
      ),
      groups.map(section),
    ),
  );
});

/** Filled when first opened, as a service may hold many models. */
function operationBox(api, operation) {
  const { method, path, summary } = operation;
  const box = html(
    "details.operation",
    html("summary", html(`span.method.${method}`, method), html("code", path), html("span.hint", summary)),
  );
  box.addEventListener("toggle", () => box.append(operationBody(api, operation)), { once: true });
  return box;
}
