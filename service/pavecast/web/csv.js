// Writes CSV.

/** `forASpreadsheet` marks the file as UTF-8, and puts an apostrophe before text that would run as a formula. */
export function csvFile(name, rows, { forASpreadsheet = false } = {}) {
  function cell(value) {
    if (typeof value !== "string") return value;
    const text = forASpreadsheet && /^[=+\-@\t\r]/.test(value) ? `'${value}` : value;
    return `"${text.replaceAll('"', '""')}"`;
  }
  const lines = rows.map((row) => `${row.map(cell).join(",")}\n`);
  return new File([forASpreadsheet ? "\ufeff" : "", ...lines], name, { type: "text/csv" });
}
