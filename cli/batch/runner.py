"""Decide whether a job is finished, have it rendered if not, and put the render in place."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from ...model_core.errors import SoldNetError
from ...model_core.files import written_whole
from ...model_core.formats.kinds import is_movie
from . import records
from .digests import Digests, digest, files_named
from .job_list import Job
from .outputs import Outputs, earlier_result, identity, is_open_to
from .pictures import is_whole
from .records import Loads, MadeFrom, Options, Result, result_file
from .supervisor import Blender

SHIPPED_WEIGHTS = Path(__file__).parents[2] / "model_core" / "weights"  # importing that package would load torch


class Runner:
    def __init__(self, blender: Blender, outputs: Outputs, scratch: Path, weights: Path | None) -> None:
        self._blender, self._outputs, self._scratch, self._digests = blender, outputs, scratch, Digests()
        self._own_weights = sorted(weights.glob("*.safetensors")) if weights else []
        self._weights_digest = self._digests.of_all(self._own_weights or sorted(SHIPPED_WEIGHTS.glob("*.safetensors")))
        self._loads: dict[str | None, Loads] = {None: {}}  # by model, as last seen

    def do(self, job: Job, output: Path) -> Result:
        """The job's result, which is done, skipped or failed."""
        try:
            return self._do(job, output)
        except (SoldNetError, OSError) as error:
            return Result(job.label, str(job.photo), str(output), "failed", str(error))

    def _do(self, job: Job, output: Path) -> Result:
        if job.problem:
            raise SoldNetError(job.problem)
        if is_movie(job.photo) and (job.layers or job.surface):
            raise SoldNetError("--layers and a known surface are for photos, and not for movies")
        made_from = self._made_from(job)
        output, earlier = self._place(job, output)
        if earlier and earlier.status == "done" and output.is_file():
            output_digest = digest(output)
            is_intact = output_digest == earlier.output_digest
            if is_intact or is_whole(output):
                if self._is_current(earlier, made_from, output):
                    return self._keep(job, output, earlier, made_from, output_digest)
                if earlier.output_digest and not is_intact:
                    raise SoldNetError(f"'{output}' is out of date, but has been edited since. Move it, or delete it")
        return self._render(job, output, made_from)

    def _made_from(self, job: Job) -> MadeFrom:
        for kind, path in (("photo", job.photo), ("model", job.model)):
            if path and not path.is_file():
                raise SoldNetError(f"There is no {kind} at '{path}'")
        point = job.point and list(job.point)
        options = Options(job.object, point, job.height, job.samples, job.max_side, job.surface, job.layers)
        model = job.model and os.path.realpath(job.model)
        return MadeFrom(os.path.realpath(job.photo), model, options, digest(job.photo), self._weights_digest)

    def _place(self, job: Job, output: Path) -> tuple[Path, Result | None]:
        """The output, and its earlier result. Another run may have taken a name since it was planned."""
        if not job.output and not is_open_to(output, job.photo):
            output = self._outputs.next_free(job)
        return output, earlier_result(job.photo, output)

    def _is_current(self, earlier: Result, now: MadeFrom, output: Path) -> bool:
        then = earlier.made_from
        if not then or then.options != now.options:
            return False
        if then.stamps:
            return self._is_current_by_dates(then, now, result_file(output).stat().st_mtime_ns)
        if (then.photo_digest, then.weights_digest) != (now.photo_digest, now.weights_digest):
            return False
        if then.model == now.model and self._is_unchanged(then.loads) and all(then.loads.values()):
            self._loads[now.model] = then.loads  # which spares opening the model
        return list(then.loads.values()) == list(self._loads_of(now.model).values())

    def _is_current_by_dates(self, then: MadeFrom, now: MadeFrom, finished: int) -> bool:
        """Version 1 names neither weights nor textures, so they count as changed if they are newer than it."""
        statuses = [Path(path).stat() for path in (now.photo, now.model) if path]
        if then.stamps != [[status.st_size, status.st_mtime_ns] for status in statuses]:
            return False
        loaded = [file for name in list(self._loads_of(now.model))[1:] for file in files_named(Path(name))]
        return all(file.stat().st_mtime_ns <= finished for file in (*loaded, *self._own_weights))

    def _is_unchanged(self, loads: Loads) -> bool:
        return all(self._digests.of(Path(name)) == known for name, known in loads.items())

    def _loads_of(self, model: str | None) -> Loads:
        if model and not (model in self._loads and self._is_unchanged(self._loads[model])):
            self._loads[model] = self._blender.loads(Path(model))
        return self._loads[model]

    def _keep(self, job: Job, output: Path, earlier: Result, made_from: MadeFrom, output_digest: str) -> Result:
        """A finished job's result, stored again if it is of version 1 or its files have moved."""
        made_from = replace(made_from, loads=self._loads_of(made_from.model))
        result = replace(earlier, job=job.label, photo=str(job.photo), output=str(output), made_from=made_from)
        if made_from != earlier.made_from:
            result = replace(result, output_digest=earlier.output_digest or output_digest)
            records.write(result_file(output), result.plain())
        return replace(result, status="skipped")

    def _render(self, job: Job, output: Path, made_from: MadeFrom) -> Result:
        picture = self._scratch / f"render{output.suffix.lower()}"
        picture.unlink(missing_ok=True)
        rendered = self._blender.render(job, picture)
        if not is_whole(picture):
            raise SoldNetError("The render could not be written whole. The disk may be full")
        output_digest, (output, _) = digest(picture), self._place(job, output)
        if identity(output) in {identity(Path(name)) for name in rendered.loads}:
            raise SoldNetError(f"its output '{output}' is also one of its model's files")
        result = Result(
            job.label,
            str(job.photo),
            str(output),
            warning=rendered.warning,
            u=rendered.point[0],
            v=rendered.point[1],
            sun={
                "azimuth": rendered.sun.azimuth,
                "elevation": rendered.sun.elevation,
                "irradiance": rendered.sun.irradiance.tolist(),
            },
            sun_visibility=rendered.sun_visibility,
            output_digest=output_digest,
            made_from=replace(made_from, loads=rendered.loads),
        )
        # It says "started" while the render moves in, so a run that is killed then leaves a job to do again.
        records.write(result_file(output), result.plain())
        with written_whole(output) as partial:
            shutil.move(picture, partial)
        result = replace(result, status="done")
        records.write(result_file(output), result.plain())
        return result
