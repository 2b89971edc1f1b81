// What the user has typed or chosen. It outlasts a reload or a change of model, but not the tab.

const itemOf = (scope, name) => `pavecast ${JSON.stringify([scope, name])}`;

export const recall = (scope, name) => JSON.parse(sessionStorage.getItem(itemOf(scope, name)));

export const remember = (scope, name, value) =>
  sessionStorage.setItem(itemOf(scope, name), JSON.stringify(value));
