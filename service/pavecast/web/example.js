// A synthetic table for trying a model, drawn inside its trained ranges. It is the same every time.

import { post } from "./api.js";
import { csvFile } from "./csv.js";
import { hasIri, otherIndices } from "./forecast-form.js";
import { TRAFFIC_FORMS } from "./forecast-section.js";

const NETWORK_SECTIONS = 240;
const ROAD_SECTIONS = 120;
const DISTRICTS = ["North", "East", "South", "West"];
const SURVEY_DATE = "2024-06-01";

/** Park and Miller's generator. */
function generator(state = 20_240_611) {
  const uniform = () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
  return { uniform, normal: () => 2 * (uniform() + uniform() + uniform() - 1.5) };
}

const short = (value) => Number(value.toPrecision(3));
const held = (value, { low, high }) => Math.min(Math.max(value, low), high);
const idOf = (row) => `synthetic-${String(row + 1).padStart(3, "0")}`;

/** Winding roads that run side by side in the open sea, so that no real road is implied. */
function placeOf(road, along) {
  const lat = 0.12 * road + 0.03 * Math.sin(along / 7 + 2 * road) + 0.001 * along * (road - 1);
  return { lat: Number(lat.toFixed(4)), lon: Number((0.016 * along).toFixed(4)) };
}

async function networkRows(card) {
  const { uniform, normal } = generator();
  const { example, fields } = card.jobs.forecast;
  const isField = ({ name }) => fields.some((field) => field.name === name);
  const surfaces = fields.find(({ name }) => name === "surface").choices;
  const forms = isField({ name: "annual_esal" }) ? TRAFFIC_FORMS : [];
  const sections = Array.from({ length: NETWORK_SECTIONS }, (_, row) => {
    const surface = surfaces[row % surfaces.length];
    const ranges = card.inputs.filter((range) => (range.surface ?? surface) === surface && isField(range));
    // Young and lightly loaded, so that most stay inside the ranges for some years to come.
    const place = 0.03 + 0.27 * uniform();
    const drawn = ({ name, low, high }) => {
      const usual = forms.includes(name) ? place * (0.1 + 0.5 * uniform()) : uniform();
      const share = name === "age_years" ? place : usual;
      return [name, held(short(low + share * (high - low)), { low, high })];
    };
    const inputs = Object.fromEntries(ranges.map(drawn));
    const [traffic] = [...forms.filter((name) => name in inputs), ...forms.filter((name) => name in example)];
    const kept = ([name]) => name === traffic || !forms.includes(name);
    return Object.fromEntries(Object.entries({ ...example, ...inputs, surface }).filter(kept));
  });
  // Each "measurement" is scattered about what the model calls typical.
  const unmeasured = sections.map(({ iri_m_km: _, ...section }) => section);
  const { predictions } = await post(card, "forecast", { sections: unmeasured, years: 1, on_error: "row" });
  const measuredIri = (section, row) =>
    short((predictions[row].predicted_iri_m_km[0] ?? section.iri_m_km) * Math.exp(0.15 + 0.3 * normal()));
  // An index that falls with wear is out of a small score, and starts near its top.
  const distress = ({ name, unit, high }) => [
    name,
    short(unit ? 1 + 7 * uniform() : high * (0.9 - 0.3 * uniform())),
  ];
  return sections.map((section, row) => ({
    id: idOf(row),
    district: DISTRICTS[row % DISTRICTS.length],
    survey_date: SURVEY_DATE,
    ...section,
    ...Object.fromEntries(otherIndices(card).map(distress)),
    ...(hasIri(card) && { iri_m_km: measuredIri(section, row) }),
    length_km: short(0.5 + 2.5 * uniform()),
    ...placeOf(row % DISTRICTS.length, Math.floor(row / DISTRICTS.length)),
  }));
}

function roadRows(card) {
  const { normal } = generator();
  const { example, fields } = card.jobs.lanes;
  const { indices, stretches } = card.parts.lanes;
  const [{ road, direction, from_km: start, to_km: end } = { from_km: 0, to_km: 15 }] = stretches;
  // A round length at which the example fits in the stretch.
  const sectionKm = 10 ** Math.floor(Math.log10(Math.max(end - start, 2) / ROAD_SECTIONS));
  const rangeOf = (index) => [...card.inputs, ...fields].find(({ name }) => name === index);
  // Neighbouring sections are alike, as on a real road.
  const wanderer = (index) => {
    const { low, high } = rangeOf(index);
    const spread = 0.4 * Math.min(example[index] - low, high - example[index]);
    let offset = 0;
    return () => {
      offset = 0.85 * offset + 0.53 * normal();
      return [index, held(short(example[index] + spread * offset), { low, high })];
    };
  };
  const wanderers = indices.map(wanderer);
  return Array.from({ length: ROAD_SECTIONS }, (_, row) => ({
    id: idOf(row),
    road,
    direction,
    chainage_km: Number((start + row * sectionKm).toFixed(3)),
    ...Object.fromEntries(wanderers.map((next) => next())),
  }));
}

export async function exampleFile(card) {
  const rows = card.kind === "lanes" ? roadRows(card) : await networkRows(card);
  const names = [...new Set(rows.flatMap(Object.keys))];
  const lines = [[...names, "synthetic"], ...rows.map((row) => [...names.map((name) => row[name]), "yes"])];
  return csvFile("synthetic-example.csv", lines);
}
