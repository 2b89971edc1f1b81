// Builds elements. A string always becomes a text node, so no id or file name is ever read as markup.

function filled(node, classes, parts) {
  if (classes.length) node.classList.add(...classes);
  for (const part of parts.flat(Infinity)) {
    if (part === null || part === undefined || part === false) continue;
    if (part.constructor === Object) setAttributes(node, part);
    else node.append(part);
  }
  return node;
}

function setAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (value === true) node.setAttribute(name, "");
    else if (value !== false && value !== null && value !== undefined) node.setAttribute(name, value);
  }
}

/** As in `html("p.hint", { id: "a" }, "text")`. Lists are flattened; null and false are left out. */
export function html(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return filled(document.createElement(tag), classes, parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

export function replace(node, ...parts) {
  node.replaceChildren();
  return filled(node, [], parts);
}

export const button = (text, onclick, kind = "plain") =>
  html(`button.${kind}`, { type: "button", onclick }, text);

/** A titled part of a result, with its answer in plain words before any chart. */
export const panel = (title, answer, ...parts) =>
  html(
    "section.panel",
    { "aria-label": title },
    html("h2", title),
    answer && html("p.answer", answer),
    parts,
  );

export const notice = (kind, title, ...parts) =>
  html(`div.notice.${kind}`, html("strong", title), " ", parts);

export const folded = (title, ...parts) => html("details", html("summary", title), parts);

/** A modal box that leaves the page when it closes. */
export function showDialog(title, ...parts) {
  const dialog = html("dialog", { "aria-label": title, onclose: () => dialog.remove() });
  replace(
    dialog,
    html(
      "header",
      html("h2", title),
      button("Close", () => dialog.close()),
    ),
    parts,
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function save(blob, fileName) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
