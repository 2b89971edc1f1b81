// Numbers and chainages as people type them. The notations are those that the service reads in files.

import { measure, SYSTEMS } from "./units.js";
import { exact, withUnit } from "./words.js";

// The third grouping is the Indian one, 12,34,567.
const WITH_POINT = /^[+-]?(\d+|[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3})?(\.\d*)?(e[+-]?\d+)?$/;
const WITH_COMMA = /^[+-]?(\d+|[1-9]\d{0,2}(\.\d{3})+)?(,\d*)?(e[+-]?\d+)?$/;
const SPACED_GROUPS = /^[+-]?\d{1,3}([ '’]\d{3})+([.,]\d*)?$/;
const KM_PLUS_METRES = /^(?:km|ch)?[. ]*(\d+) ?\+ ?(\d{3})(?:[.,](\d+))?$/;
// A field that reaches this is usually in thousands, and the page prints it with commas.
const LEAST_COUNTED_IN_THOUSANDS = 100_000;

/** Gives `{ value }` in the field's metric unit, or `{ message }` that says what to type instead. */
export function readNumber(typed, field) {
  const { kind, low = -Infinity, high = Infinity } = field;
  const tidy = typed.normalize("NFKC").replace("−", "-").trim().toLowerCase();
  const units = SYSTEMS.map(([system]) => measure(field.unit, system));
  const named = units.find(({ unit }) => unit && tidy.endsWith(unit.toLowerCase()));
  const written = named ?? measure(field.unit);
  const text = named ? tidy.slice(0, -named.unit.length).trim() : tidy;

  const station = field.unit === "km" && written.per === 1 && KM_PLUS_METRES.exec(text);
  const readings = station ? [Number(`${station[1]}.${station[2]}${station[3] ?? ""}`)] : readingsOf(text);
  const fits = (value) => value >= low && value <= high && (kind !== "integer" || Number.isInteger(value));
  const possible = readings.filter((reading) => fits(reading / written.per));
  if (!possible.length) return { message: `must be ${accepted(field, written)}` };
  // Of two readings, the first stands only if the page itself would print this field so.
  if (possible.length > 1 && text.includes(",") !== high >= LEAST_COUNTED_IN_THOUSANDS) {
    const [small, large] = possible.toSorted((one, other) => one - other);
    return { message: `can be read two ways; write ${small} or ${large}` };
  }
  return { value: possible[0] / written.per };
}

/** With a decimal point, and then with a decimal comma. */
function readingsOf(given) {
  const text = SPACED_GROUPS.test(given) ? given.replace(/[ '’]/g, "") : given;
  const readings = [
    WITH_POINT.test(text) && Number(text.replaceAll(",", "")),
    WITH_COMMA.test(text) && Number(text.replaceAll(".", "").replace(",", ".")),
  ];
  return /\d/.test(text) ? [...new Set(readings.filter(Number.isFinite))] : [];
}

function accepted({ kind, low, high }, { unit, plain }) {
  const noun = kind === "integer" ? "a whole number" : "a number";
  if (!(high < 1e15)) return noun;
  const bound = (value) => (kind === "integer" ? value : exact(plain(value)));
  return withUnit(`${noun} from ${bound(low)} to ${bound(high)}`, unit);
}
