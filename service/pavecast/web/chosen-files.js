// The files that the user has chosen. They are kept across views, models and units, until the page reloads.

import { Refusal } from "./api.js";
import { button, html, replace } from "./dom.js";
import { formatOf } from "./formats.js";

// By kind of model. `sections` is `{ name, load(card) }`, and `sides` has the same for each side table's name.
const chosen = { iri: { sides: {}, changes: 0 }, lanes: { sides: {}, changes: 0 } };

export const filesFor = (card) => chosen[card.kind];

/** Holds a copy, as a browser cannot send a file again once it has been saved over. */
export function held(file) {
  const copy = file.arrayBuffer().then(
    (bytes) => new Blob([bytes], { type: formatOf(file.name)[1] }),
    () => null,
  );
  async function load() {
    if (await copy) return copy;
    throw new Refusal(`The browser could not read ${file.name}. Choose one file, not a folder.`);
  }
  return { name: file.name, load };
}

/** A hidden file input. Choosing the same file again counts as a change. */
export function filePicker(name, use) {
  const picker = html("input", {
    type: "file",
    name,
    hidden: true,
    oninput: (event) => event.stopPropagation(),
  });
  picker.addEventListener("change", () => {
    if (picker.files[0]) use(picker.files[0]);
    picker.value = "";
  });
  return picker;
}

/** The controls of one side table. `changed()` is called once it is added or removed. */
export function sideFile(files, { name, title, needs }, changed) {
  const state = html("div.row");
  const picker = filePicker(name, (file) => use(held(file)));
  function use(file) {
    files.sides[name] = file;
    show();
    state.querySelector("button").focus();
    changed();
  }
  function show() {
    const file = files.sides[name];
    const remove = () => button(`Remove ${title}`, () => use(null), "link");
    replace(
      state,
      file ? [html("b.file-name", file.name), remove()] : button(`Add ${title}`, () => picker.click()),
    );
  }
  show();
  return html("div.side-file.wide", state, html("p.hint", needs), picker);
}
