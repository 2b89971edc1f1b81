// Numbers and column names as an engineer reads them.

const LABELS = new Map(
  Object.entries({
    age_years: "Age",
    cumulative_esal: "Cumulative load",
    annual_esal: "Yearly load",
    aadt: "AADT",
    trucks_in_aadt: "Trucks",
    own_trend_percent: "Own trend",
    truck_percent: "Trucks",
    esal_per_truck: "Truck factor",
    direction_percent: "Direction share",
    lane_percent: "Lane share",
    chainage_km: "Chainage",
    lat: "Latitude",
    lon: "Longitude",
    iri_m_km: "IRI",
    rut_mm: "Rut depth",
    crack_pct: "Cracking",
    ravelling_pct: "Ravelling",
    texture_mm: "Texture",
    length_km: "Length",
    trigger_iri_m_km: "IRI to treat at",
    treated_iri_m_km: "IRI after treatment",
    traffic_growth_percent: "Traffic growth",
    r2: "R²",
  }),
);
const CAPITALS = /\b(iri|psi|pcr|ac|dbst|anfis|rmse|mae|mse|rmspe|mape|re)\b/g;
const UNIT_ENDINGS = [
  [/ m km$/, " (m/km)"],
  [/ in mi$/, " (in/mi)"],
  [/ (percent|pct)$/, " (%)"],
  [/ (years|km|mm|mi|in)$/, " ($1)"],
];
export const NO_VALUE = "–";

export const label = (name) => LABELS.get(name) ?? spelledOut(name);

/** A name as it stands, with the unit that ends it. */
export function spelledOut(name) {
  const words = UNIT_ENDINGS.reduce((text, ending) => text.replace(...ending), name.replaceAll("_", " "));
  return words.replace(CAPITALS, (word) => word.toUpperCase()).replace(/^./, (first) => first.toUpperCase());
}

export const directionName = (direction) =>
  ({ 1: "with the chainage", "-1": "against the chainage" })[direction];

export const withUnit = (text, unit) => (unit ? `${text} ${unit}` : text);

function formatter(options) {
  const { format } = new Intl.NumberFormat("en", options);
  return (value) => (Number.isFinite(value) ? format(value) : NO_VALUE);
}

export const toPlaces = (places) =>
  formatter({ minimumFractionDigits: places, maximumFractionDigits: places });
export const twoPlaces = toPlaces(2);
export const amount = formatter({ maximumFractionDigits: 1 });
export const exact = formatter({ maximumFractionDigits: 4 });
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 4 });
export const rounded = formatter({
  maximumSignificantDigits: 3,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
});

/** A share that is not quite none or all is never rounded to either. */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share > 0.995 && share < 1 - 1e-9 ? ">99%" : `${Math.round(share * 100)}%`;
}

export const counted = (count, noun) => `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;

export const listed = (items) => new Intl.ListFormat("en-GB").format(items.map(String));

export const sentence = (text) => text.replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, ".");
