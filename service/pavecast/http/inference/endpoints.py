"""The served models, each job ready to take requests."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple, get_origin
from urllib.parse import parse_qs

import pydantic
import pydantic_core

from pavecast.bundles.bundle import Bundle
from pavecast.errors import BundleError, InputError, LimitError, UnknownModelError, quoted
from pavecast.http.settings import Settings
from pavecast.jobs.contract import Job, Options
from pavecast.json_tables.sections import JsonReader
from pavecast.model import PLAN, Model
from pavecast.options import parse_options, refuse_unknown
from pavecast.tables.options import TableOptions

_LONGEST_OPTIONS_BYTES = 8192
# However short the forecast, each section's other results take about this many years' room.
_FEWEST_YEARS_COUNTED = 10


class Delivery(pydantic.BaseModel):
    """The options that shape the answer, not the prediction."""

    model_config = pydantic.ConfigDict(frozen=True)

    on_error: Literal["reject", "row"] = pydantic.Field(
        "reject", description="`reject` answers 422 if any row is bad; `row` gives that row an `error`."
    )
    layout: Literal["rows", "columns"] | None = pydantic.Field(
        None, description="The layout of a JSON answer. By default it follows the request; a file gets rows."
    )
    summary: bool = pydantic.Field(False, description="Add the network summary to a forecast's JSON answer.")
    plan: bool = pydantic.Field(
        False, description="Add the survey plan to a JSON answer; in another format, give it alone."
    )
    yearly: bool = pydantic.Field(
        True, description="Set to false to leave the yearly lists out of a JSON answer."
    )
    echo: bool = pydantic.Field(
        False, description="Add `sections` to a JSON answer: the columns as read, in standard units."
    )

    @cached_property
    def shapes_json(self) -> bool:
        """Whether it asks for something that only a JSON answer under /v1 has."""
        return bool(self.layout or self.summary or self.echo or not self.yearly)


class Choices(NamedTuple):
    job: Options
    delivery: Delivery
    table: TableOptions


class Endpoint:
    """One job of one model."""

    def __init__(self, model: Model, job_name: str, settings: Settings) -> None:
        self.model, self.settings = model, settings
        self.job: Job[Any] = model.planner() if job_name == PLAN else model.job(job_name)
        self.reader = JsonReader(self.job.fields, self.job.takes_later_works)
        self.side_readers = {name: JsonReader(fields) for name, fields in self.job.side_tables.items()}
        self.stamp = {"name": model.card.name, "version": model.card.version}
        self.whole_numbers = {output.name for output in self.job.outputs if output.kind == "integer"}
        self.option_models = (self.job.options, Delivery, TableOptions)
        self._options = {name: x for model in self.option_models for name, x in model.model_fields.items()}
        self._parsed = lru_cache(maxsize=128)(self._parse)

    def choices(self, query: bytes, in_body: Mapping[str, Any]) -> Choices:
        """Options may come in the query, in the JSON body, or both."""
        if not in_body:
            return self._parsed(query, b"{}")
        # Unlike orjson, this keeps NaN, which must be refused and not read as null.
        as_json = pydantic_core.to_json(in_body)
        if len(as_json) > _LONGEST_OPTIONS_BYTES:
            refuse_unknown(in_body, self._options)
            raise InputError("The options are too long")
        return self._parsed(query, as_json)

    def check_size(self, sections: int, options: Options) -> None:
        limits, most = self.settings, self.settings.max_rows // self.job.rows_each
        if years := self.job.years_each(options) - 1:
            most = min(most, limits.max_section_years // max(years, _FEWEST_YEARS_COUNTED))
        if sections > (most := max(most, 1)):
            raise LimitError(
                f"This request may hold {most:,} sections, under the limits of {limits.max_rows:,} result "
                f"rows and {limits.max_section_years:,} section-years; split it, or use the command line"
            )

    def _parse(self, query: bytes, as_json: bytes) -> Choices:
        given = pydantic_core.from_json(as_json)
        in_query = parse_qs(query.decode(errors="replace"), keep_blank_values=True)
        refuse_unknown([*in_query, *given], self._options)
        for name, texts in in_query.items():
            repeats = get_origin(self._options[name].annotation) is tuple
            if name in given or (len(texts) > 1 and not repeats):
                raise InputError(f"The option {name} is given twice")
            given[name] = texts if repeats else texts[0]
        parsed: list[Any] = []
        for model in self.option_models:
            own = {name: value for name, value in given.items() if name in model.model_fields}
            parsed.append(parse_options(model, own, strict_json=own.keys().isdisjoint(in_query)))
        choices = Choices(*parsed)
        if choices.delivery.plan and (self.job.name != "lanes" or self.job.summary(choices.job) is None):
            raise InputError("A survey plan needs the lanes job and a limit, such as limit_iri_m_km")
        if choices.delivery.summary and self.job.name != PLAN and self.job.summary(choices.job) is None:
            raise InputError(f"The {self.job.name} job has no summary; forecast has")
        return choices


class Endpoints:
    """Every model, loaded and seen to predict. A name is only ever looked up here, never on disk."""

    def __init__(self, bundles: Mapping[str, Bundle], settings: Settings) -> None:
        self.bundles, self.settings = bundles, settings
        self.models = {name: Model(bundle) for name, bundle in sorted(bundles.items())}
        self.jobs = {
            (name, job_name): _tried(model, job_name, settings)
            for name, model in self.models.items()
            for job_name in model.job_names
        } | {(name, PLAN): Endpoint(x, PLAN, settings) for name, x in self.models.items() if x.can_plan}

    def model(self, name: str, version: str | None = None) -> Model:
        if (model := self.models.get(name)) is None:
            raise UnknownModelError(f"No model is named {quoted(name)}; use one of {', '.join(self.models)}")
        if version not in (None, served := model.card.version):
            raise UnknownModelError(f"{name} is served at version {served}, not {quoted(version)}")
        return model

    def get(self, name: str, job_name: str) -> Endpoint:
        return self.jobs.get((name, job_name)) or self.jobs[name, self.model(name).job(job_name).name]


def _tried(model: Model, job_name: str, settings: Settings) -> Endpoint:
    try:
        endpoint = Endpoint(model, job_name, settings)
        sections, _ = endpoint.reader.sections([endpoint.job.example], 1)
        endpoint.job.run(sections, endpoint.choices(b"", {}).job)
    except Exception as error:
        raise BundleError(f"The model {model.card.name} cannot answer {job_name}: {error}") from error
    return endpoint
