// The years of a forecast: calendar years if it has a start year, and else counted from the survey.

export const yearName = (plan, year) => (plan.start_year ? `${plan.start_year + year}` : `year ${year}`);

export const yearAxis = (plan, domain) => ({
  title: plan.start_year ? "Calendar year" : "Years from the survey",
  domain,
  whole: true,
  format: (year) => String((plan.start_year ?? 0) + year),
});
