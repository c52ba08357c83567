"""Spreads work on files over many machines with Apache Beam.

The workers and this process exchange files through a folder beside the job's output, so all of
them must see that place: a bucket, or a network file system.
"""

import contextlib
import logging
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from catjax.errors import CatjaxError
from catjax.io import atomic, paths

Job = TypeVar("Job")


class Cluster:
    """An Apache Beam runner, and the `folder` through which its workers exchange files."""

    def __init__(self, runner: Any, options: Any, folder: paths.Path) -> None:
        self._runner, self._options = runner, options
        self.folder = folder

    def map(
        self, function: Callable[[Job], Iterable[str]], jobs: Sequence[Job]
    ) -> Callable[[], Iterator[str]]:
        """Calls `function` on every job on the workers, and waits for all to finish.

        Returns a function that reads the lines which the calls yielded, in the order of `jobs`. It
        may be called more than once.
        """
        import apache_beam as beam

        parts = [self.folder / f"part-{n}" for n in range(len(jobs))]
        try:
            with beam.Pipeline(self._runner, self._options) as pipeline:
                work = pipeline | beam.Create(list(zip(jobs, map(str, parts), strict=True)))
                _ = work | beam.Reshuffle() | beam.Map(_write_part, function)
        except Exception as error:  # Each runner has errors of its own.
            raise CatjaxError(f"the Beam pipeline failed: {error}") from None

        def lines() -> Iterator[str]:
            for part in parts:
                with paths.open_bytes(part) as file:
                    yield from (line.decode().rstrip("\n") for line in file)

        return lines


def _write_part(work: tuple[Any, str], function: Callable[[Any], Iterable[str]]) -> None:
    """Runs one job on a worker, and writes its lines to the job's own file."""
    job, part = work
    with atomic.new_file(paths.path(part)) as file:  # A runner may try a job twice.
        file.writelines(f"{line}\n" for line in function(job))


@contextlib.contextmanager
def open_cluster(settings: str, out: paths.Path) -> Iterator[Cluster]:
    """Opens a `Cluster` whose folder is beside `out`, and removes that folder afterwards.

    `settings` holds Beam's pipeline options as TFDS takes them: KEY=VALUE,KEY=VALUE.
    """
    try:
        from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions
        from apache_beam.runners import create_runner
    except ImportError:
        raise CatjaxError('--beam needs pip install ".[beam]" in a clone') from None
    logging.getLogger("apache_beam").setLevel(logging.WARNING)
    options = PipelineOptions([f"--{each.strip().lstrip('-')}" for each in settings.split(",")])
    if not (name := options.view_as(StandardOptions).runner):
        raise CatjaxError(f"--beam {settings}: name a runner, as in runner=DataflowRunner")
    try:
        runner = create_runner(name)
    except (ValueError, ImportError) as error:
        raise CatjaxError(f"--beam {settings}: {error}") from None
    folder = paths.absolute(out).parent / f".{out.name}.partial-{uuid.uuid4().hex}"
    folder.mkdir(parents=True)
    try:
        yield Cluster(runner, options, folder)
    finally:
        folder.rmtree(missing_ok=True)
