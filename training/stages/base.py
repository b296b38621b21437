"""What the stages share: seeded batches that resume exactly, the optimiser, logging and the check for NaN."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import lightning
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, default_collate, get_worker_info

from ...model_core import SoldNetError
from ..data.samples import Source

Batch = dict[str, Any]


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_size: int
    learning_rate: float
    workers: int = 0
    seed: int = 0


class _Batches(IterableDataset[Batch]):
    """A batch depends on its step alone, however many workers make them and wherever the run began."""

    def __init__(self, source: Source, size: int, seed: list[int], first: int, end: int) -> None:
        self.source, self.size, self.seed, self.steps = source, size, seed, range(first, end)

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        for step in itertools.islice(self.steps, worker.id if worker else 0, None, worker.num_workers if worker else 1):
            samples, files = zip(*self.source(np.random.default_rng([*self.seed, step]), self.size), strict=True)
            yield default_collate(list(samples)) | {"files": files}


def channels_first(maps: Tensor) -> Tensor:
    """(n, rows, width) or (n, rows, width, 3) -> (n, channels, rows, width)."""
    return maps[:, None] if maps.ndim == 3 else maps.permute(0, 3, 1, 2)


class Stage(lightning.LightningModule):
    """A stage trains `network`, and says what its losses and pictures are."""

    network: Any
    optimiser: type[torch.optim.AdamW] = torch.optim.AdamW
    judged: tuple[str, ...] = ()  # the losses that its averaged weights are chosen by, if it averages them
    validation_batches = 4

    def __init__(self, schedule: Schedule, training: Source, validation: Source) -> None:
        super().__init__()
        self.schedule, self.sources = schedule, (training, validation)
        self.strict_loading = False  # checkpoints leave out what is frozen

    def measure(self, batch: Batch) -> tuple[dict[str, Tensor], list[Tensor]]:
        """Weighted losses by name, and (n, channels, rows, width) linear pictures to log."""
        raise NotImplementedError

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.network.parameters())}]

    def train_dataloader(self) -> DataLoader[Batch]:
        plan = self.schedule
        batches = _Batches(
            self.sources[0], plan.batch_size, [plan.seed, self.global_rank], self.global_step, plan.steps
        )
        return DataLoader(batches, batch_size=None, num_workers=plan.workers, pin_memory=self.device.type == "cuda")

    def val_dataloader(self) -> DataLoader[Batch]:
        plan = self.schedule
        batches = _Batches(self.sources[1], plan.batch_size, [1 << 30], 0, min(self.validation_batches, plan.steps))
        kept: Any = list(DataLoader(batches, batch_size=None, num_workers=plan.workers))
        return DataLoader(kept, batch_size=None)

    def configure_optimizers(self) -> Any:
        plan = self.schedule
        optimiser = self.optimiser(self.parameter_groups(), plan.learning_rate, (0.9, 0.98), weight_decay=0.05)

        def rate(step: int) -> float:
            return min((step + 1) / (0.03 * plan.steps + 1), 1) * (1 + math.cos(math.pi * step / plan.steps)) / 2

        scheduler = torch.optim.lr_scheduler.LambdaLR(optimiser, rate)
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        state = checkpoint["state_dict"]
        learning = {name.partition(".")[0] for name, values in self.named_parameters() if values.requires_grad}
        checkpoint["state_dict"] = {name: value for name, value in state.items() if name.partition(".")[0] in learning}

    def training_step(self, batch: Batch) -> Tensor:
        torch.manual_seed(self.schedule.seed + self.global_step * self.trainer.world_size + self.global_rank)
        losses, _ = self.measure(batch)
        total = torch.stack(list(losses.values())).sum()
        if not total.isfinite():
            raise SoldNetError(f"The loss is not finite at step {self.global_step}. Check {self._suspects(batch)}")
        if (self.global_step + 1) % 25 == 0:
            self.log_dict({f"train/{name}": value for name, value in losses.items()})
            self.log("loss", total, prog_bar=True)
        return total

    @torch.no_grad()
    def _suspects(self, batch: Batch) -> str:
        """The files whose samples give a loss that is not finite on their own."""
        singles = (
            {name: value[index : index + 1] for name, value in batch.items()} for index in range(len(batch["files"]))
        )
        bad = {one["files"][0] for one in singles if not all(loss.isfinite() for loss in self.measure(one)[0].values())}
        return ", ".join(sorted(bad or set(batch["files"])))

    def validation_step(self, batch: Batch, index: int) -> None:
        losses, pictures = self.measure(batch)
        named = {f"validation/{name}": value for name, value in losses.items()}
        self.log_dict(named, batch_size=len(batch["files"]), sync_dist=True)
        if index == 0:
            rows = [
                torch.nn.functional.interpolate(maps[:8].float(), (96, 192)).expand(-1, 3, -1, -1) for maps in pictures
            ]
            sheet = torch.cat(list(torch.cat(rows, 2)), 2).clamp(0, 1) ** (1 / 2.2)
            logger: Any = self.logger
            logger.experiment.add_image("validation/pictures", sheet, self.global_step)
