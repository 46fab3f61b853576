"""The background commands of one run. Each one's end and output are reported exactly once."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from agentcli.errors import ToolError
from agentcli.text import one_line
from agentcli.tools.output import Output
from agentcli.tools.tool import Result

MAX_RUNNING = 16
MAX_OUTPUT_BYTES = 12_000  # between two readings; several jobs may end together


@dataclass
class Job:
    id: str
    command: str
    output: Output
    task: asyncio.Future[Result]
    started: float = field(default_factory=time.monotonic)
    watched: bool = False  # a call waits for it, and will report its end
    reported: bool = False
    stopped: str = ""  # why, if it was

    @property
    def name(self) -> str:
        return f"Job {self.id} (`{one_line(self.command, 80)}`)"

    def stop(self, why: str) -> None:
        if not self.stopped and not self.task.done():  # twice would cut its clearing up short
            self.stopped = why
            self.task.cancel()

    def report(self) -> Result:
        """What is new since the last report."""
        if self.reported:
            return Result("It has ended, and you have been sent its output.", "ended")
        if not self.task.done():
            return Result(f"{self.output.take()}\n[Still running]".lstrip("\n"), "running")
        self.reported = True
        if self.task.cancelled():
            return Result(f"{self.output.take()}\n[{self.stopped}]".lstrip("\n"), "stopped")
        if error := self.task.exception():
            return Result(f"[It could not be run: {error}]", "failed", failed=True)
        return self.task.result()


class Jobs:
    def __init__(self, on_end: Callable[[Job, Result], None]) -> None:
        """`on_end` gets each end that no call reports."""
        self._on_end = on_end
        self._jobs: dict[str, Job] = {}

    @property
    def running(self) -> list[Job]:
        return [job for job in self._jobs.values() if not job.task.done()]

    def start(self, command: str, output: Output, work: Callable[[], Awaitable[Result]]) -> Job:
        if len(self.running) >= MAX_RUNNING:
            raise ToolError(f"{MAX_RUNNING} jobs are running, which is the limit. Stop one first.")
        job = Job(f"j{len(self._jobs) + 1}", command, output, asyncio.ensure_future(work()))
        self._jobs[job.id] = job
        job.task.add_done_callback(lambda _: self._announce(job))
        return job

    def find(self, job_id: str) -> Job:
        if job := self._jobs.get(job_id.strip().lower()):
            return job
        running = "; ".join(job.name for job in self.running) or "none"
        raise ToolError(
            f"You have no job {job_id!r}. Jobs do not outlive agentcli. Running: {running}."
        )

    async def watch(self, job: Job, seconds: float | None) -> Result:
        job.watched = True
        try:
            await asyncio.wait([job.task], timeout=seconds)
            return job.report()
        finally:
            job.watched = False
            self._announce(job)  # if the call was cancelled just as the job ended

    def stop(self, why: str) -> None:
        for job in self.running:
            job.stop(why)

    async def close(self, why: str) -> None:
        self.stop(why)
        if running := self.running:
            await asyncio.wait([job.task for job in running])

    def _announce(self, job: Job) -> None:
        if job.task.done() and not job.watched and not job.reported:
            self._on_end(job, job.report())
