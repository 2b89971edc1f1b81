"""The service's settings. Each is a flag of `pavecast serve` and a `PAVECAST_` variable."""

from pathlib import Path

import pydantic
from pydantic import Field

from pavecast.tables.options import TableLimits

MEGABYTE = 1_000_000


class Settings(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    models: Path | None = Field(None, description="A bundle, or a folder of them. Yours win a shared name.")
    shipped_models: bool = Field(True, description="Serve the shipped models too.")
    host: str = Field("127.0.0.1", min_length=1, description="The address to listen on.")
    port: int = Field(8000, ge=0, le=65535, description="The port to listen on; 0 takes a free one.")
    workers: int = Field(1, ge=1, description="Processes that answer requests; give each a core.")
    api_keys: str | None = Field(
        None, repr=False, description="Keys, with commas between. Prefer the variable."
    )
    api_keys_file: Path | None = Field(None, description="A file of keys, one on a line.")
    access_log: bool = Field(True, description="Log each request.")
    max_body_mb: float = Field(64, gt=0, description="The largest request body.")
    max_rows: int = Field(
        1_000_000, ge=1, description="The most sections in a request, and rows in its answer."
    )
    max_section_years: int = Field(
        5_000_000,
        ge=1,
        description="The most sections times years in a forecast, counting at least ten years.",
    )
    max_plan_size: int = Field(
        100_000_000, ge=1, description="The most sections times years squared times kinds of work squared."
    )
    max_nesting: int = Field(32, ge=5, le=200, description="The deepest nesting of JSON.")
    max_unpacked_mb: float = Field(256, gt=0, description="The largest unpacked size of a compressed upload.")
    max_memory_mb: float = Field(
        600, ge=200, description="The memory of the process that answers a large request."
    )
    max_answer_mb: float = Field(2000, gt=0, description="The largest answer.")
    max_buffered_mb: float = Field(
        256, gt=0, description="Large bodies and answers that a worker holds before it answers 503."
    )
    max_requests: int = Field(
        1024, ge=1, description="Predictions that a worker holds before it answers 503."
    )
    client_timeout_s: float = Field(
        75, gt=0, description="How long a client may idle, or take to send a request or to read an answer."
    )
    drain_s: int = Field(1, ge=0, description="How long new requests are still taken after SIGTERM.")

    @property
    def has_keys(self) -> bool:
        return self.api_keys is not None or self.api_keys_file is not None

    @property
    def table_limits(self) -> TableLimits:
        return TableLimits(self.max_rows, round(self.max_unpacked_mb * MEGABYTE))
