"""A running average of a stage's weights, which does better on unseen pictures than those of any one step."""

import math
from typing import Any

import lightning
from torch import Tensor
from torch.optim.swa_utils import get_ema_multi_avg_fn

from .base import Stage

MEMORY = 0.06  # of the whole run


class BestAverage(lightning.Callback):
    """Validation sees the average. The stage ends with the one that had the lowest sum of its `judged` losses."""

    def __init__(self, stage: Stage) -> None:
        self.stage, self.best_loss = stage, math.inf
        self.follow = get_ema_multi_avg_fn(1 - 1 / (1 + MEMORY * stage.schedule.steps))
        self.average, self.best, self.latest = self._copy(), self._copy(), self._copy()

    def _learning(self) -> list[Tensor]:
        return [values.detach() for values in self.stage.parameters() if values.requires_grad]

    def _copy(self) -> list[Tensor]:
        return [values.clone() for values in self._learning()]

    def _wear(self, weights: list[Tensor]) -> None:
        for values, others in zip(self._learning(), weights, strict=True):
            values.copy_(others)

    def on_train_start(self, *_: Any, **__: Any) -> None:
        self.average = [values.to(self.stage.device) for values in self.average]

    def on_train_batch_end(self, *_: Any, **__: Any) -> None:
        self.follow(self.average, self._learning(), None)

    def on_validation_start(self, *_: Any, **__: Any) -> None:
        self.latest = self._copy()
        self._wear(self.average)

    def on_validation_end(self, trainer: lightning.Trainer, *_: Any, **__: Any) -> None:
        loss = sum(float(trainer.callback_metrics[f"validation/{name}"]) for name in self.stage.judged)
        if loss < self.best_loss:
            self.best, self.best_loss = self._copy(), loss
        self._wear(self.latest)

    def on_train_end(self, *_: Any, **__: Any) -> None:
        self._wear(self.best)

    def state_dict(self) -> dict[str, Any]:
        return {"average": self.average, "best": self.best, "best_loss": self.best_loss}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(state_dict)
