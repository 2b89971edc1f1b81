"""The `lanes` job: the condition of the lanes beside a surveyed one."""

from pavecast.jobs.lanes.job import LanesJob
from pavecast.jobs.lanes.options import LanesOptions

__all__ = ["LanesJob", "LanesOptions"]
