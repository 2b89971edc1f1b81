// Picks a model and one of its views. The address holds both, so a link or the back button returns to them.

import { get, modelPath } from "./api.js";
import { cardView } from "./card-view.js";
import { html, notice, replace } from "./dom.js";
import { NETWORK, PROGRAMME, WHOLE_ROAD } from "./file-jobs.js";
import { fileView } from "./file-view.js";
import { hasIri } from "./forecast-form.js";
import { forecastSection } from "./forecast-section.js";
import { chooser } from "./form.js";
import { lanesSection } from "./lanes-section.js";
import { Outlet } from "./outlet.js";
import { chooseSystem, chosenSystem, SYSTEMS } from "./units.js";
import { sentence } from "./words.js";

const KINDS = {
  iri: { title: "Roughness over time", section: forecastSection, file: ["Network", NETWORK] },
  lanes: { title: "Unsurveyed lanes", section: lanesSection, file: ["Whole road", WHOLE_ROAD] },
};

const page = new Outlet("div");
replace(document.querySelector("main"), page.node);

page.show(async (signal) => {
  const { models } = await get("v1/models", signal);
  const body = new Outlet("div");
  const choices = [
    ["", "Choose a model"],
    ...models.map(({ name, synthetic }) => [name, synthetic ? `${name} (synthetic)` : name]),
  ];
  const [picker, select] = chooser(
    "Model",
    choices,
    () => (location.hash = `${select.value}/${address().view}`),
  );
  const [about, bar] = [html("p.hint"), html("div.model-bar")];
  let [shownName, showView] = [null, null];

  const [unitsField, units] = chooser("Units", SYSTEMS, () => {
    chooseSystem(units.value);
    shownName = null;
    follow();
  });
  units.value = chosenSystem();
  unitsField.classList.add("units");

  function follow() {
    const { name, view } = address();
    const model = models.find((each) => each.name === name);
    if (name === shownName) return showView?.(view);
    [shownName, showView] = [name, null];
    select.value = model?.name ?? "";
    about.textContent = model ? sentence(model.description) : "";
    bar.hidden = !model;
    document.title = model ? `${name} · Pavecast` : "Pavecast";
    body.show(async (cardSignal) => {
      if (!model) return welcome(models, name);
      const card = await get(`${modelPath(name)}?written_units=${chosenSystem()}`, cardSignal);
      cardSignal.throwIfAborted();
      const views = modelViews(card);
      (showView = views.show)(address().view);
      return views.nodes;
    });
  }
  addEventListener("hashchange", follow);
  follow();
  return [replace(bar, picker, about, unitsField), body.node];
});

function address() {
  const [name, view] = location.hash.slice(1).split("/");
  return { name, view: view || "section" };
}

function welcome(models, unknownName) {
  const tile = ({ name, description, synthetic }) =>
    html(
      "a.tile",
      { href: `#${name}/section` },
      html("span.row", html("b", name), synthetic && html("span.chip.synthetic", "Synthetic")),
      html("span", sentence(description)),
    );
  const groups = Object.entries(KINDS).map(([kind, { title }]) => {
    const own = models
      .filter((model) => model.kind === kind)
      .sort((one, other) => one.synthetic - other.synthetic);
    return own.length > 0 && [html("h2", title), html("div.tiles", own.map(tile))];
  });
  return html(
    "div.welcome",
    unknownName ? notice("error", "No such model.", `This service has none named ${unknownName}.`) : null,
    html("h1", "How rough will the road be, and when?"),
    html(
      "p.lead",
      "Forecast roughness from age, traffic and the last survey, or estimate the lanes that were not surveyed. ",
      "Start with the model that was fitted to roads like yours: one from another network can be far off.",
    ),
    groups,
  );
}

/** Each view is made when first shown, and then keeps what was typed into it. */
function modelViews(card) {
  const kind = KINDS[card.kind];
  const views = [
    ["section", "One section", kind.section],
    ["file", kind.file[0], () => fileView(card, kind.file[1])],
    ...(card.kind === "iri" && hasIri(card)
      ? [["programme", "Programme", () => fileView(card, PROGRAMME)]]
      : []),
    ["card", "Model card", cardView],
  ].map(([name, title, build]) => ({
    name,
    build,
    link: html("a", { href: `#${card.name}/${name}` }, title),
    node: html("div"),
  }));

  function show(name) {
    const shown = views.find((view) => view.name === name) ?? views[0];
    if (!shown.node.hasChildNodes()) shown.node.append(shown.build(card));
    else shown.node.firstChild.dispatchEvent(new Event("shown"));
    for (const view of views) {
      view.node.hidden = view !== shown;
      view.link.ariaCurrent = view === shown ? "page" : null;
    }
  }
  const nodes = [
    html("h1.unseen", `The model ${card.name}`),
    html(
      "nav.tabs",
      { "aria-label": "Views" },
      views.map(({ link }) => link),
    ),
    card.synthetic &&
      notice(
        "synthetic",
        "Synthetic model.",
        "It was fitted to generated data, not to surveys. Use it for trials only, never for a budget.",
      ),
    views.map(({ node }) => node),
  ];
  return { nodes, show };
}
