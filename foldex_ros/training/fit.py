"""Fits a fresh network in two parts, its eyes and then its planner, and writes it as ONNX."""

import itertools
import warnings
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from foldex_ros.config.manifest import Manifest
from foldex_ros.training.data import Rows
from foldex_ros.training.network import Eyes, Network, Planner, places

EYES_BATCH, PLANNER_BATCH = 32, 256
PLANNER_STEPS = 5  # For each of the eyes', since it learns from stored keypoints.
STATE_NOISE, KEYPOINT_NOISE = 0.03, 0.002
NO_PREFIX_SHARE = 0.15  # Beyond its share of the delays: every start from rest has none.
_ORDERS = torch.tensor(list(itertools.permutations(range(3))))


class Trainer:
    def __init__(self, manifest: Manifest, rows: Rows, seed: int = 0) -> None:
        assert manifest.instruction and manifest.instruction.vocabulary
        torch.manual_seed(seed)
        self._manifest, self._device = manifest, "cuda" if torch.cuda.is_available() else "cpu"
        self._data = data = {name: torch.from_numpy(each) for name, each in vars(rows).items()}
        self._shares = data["weight"].cumsum(0) / data["weight"].sum()
        rtc = manifest.rtc if manifest.execution == "rtc" else None
        self._max_delay = round((rtc.max_delay_s or 0) * manifest.rate_hz) if rtc else 0
        cameras, words = len(manifest.images.inputs), len(manifest.instruction.vocabulary)
        self._history = torch.tensor(manifest.history or [0])
        views = cameras * len(self._history)
        planner = Planner(data["action"], views, words, manifest.horizon, manifest.rate_hz)
        self.network = Network([Eyes(words) for _ in range(cameras)], planner).to(self._device)

    def fit(self, steps: int) -> None:
        network = self.network
        self._descend("eyes", network, self._seeing_loss, steps, EYES_BATCH, 6e-3)
        network.eval()
        with torch.no_grad():
            batches = torch.arange(len(self._shares)).split(128)
            keypoints = torch.cat([self._look(rows, False)[1] for rows in batches])

        def loss(rows: Tensor) -> Tensor:
            return self._acting_loss(rows, keypoints[self._observed(rows)])

        self._descend("planner", network.planner, loss, PLANNER_STEPS * steps, PLANNER_BATCH, 3e-3)

    def write(self, path: Path) -> None:
        manifest, data, rtc = self._manifest, self._data, self._manifest.rtc
        assert manifest.state and manifest.instruction
        inputs = dict.fromkeys(manifest.state.tensors, data["state"][:1])
        inputs[manifest.instruction.input] = data["instruction"][:1]
        inputs |= zip(manifest.images.inputs.values(), data["images"][:1].unbind(1), strict=True)
        for name in inputs.keys() - {manifest.instruction.input} if manifest.history else ():
            inputs[name] = torch.stack([inputs[name]] * len(self._history), 1)
        if rtc and rtc.prefix_input and rtc.delay_input:
            inputs[rtc.prefix_input] = data["state"][:1, None].repeat(1, manifest.horizon, 1)
            inputs[rtc.delay_input] = torch.ones(1, dtype=torch.int64)
        with warnings.catch_warnings(
            action="ignore"
        ):  # The tracing exporter needs no more packages.
            torch.onnx.export(
                self.network.cpu().eval(),
                tuple(inputs.values()),
                str(path),
                input_names=list(inputs),
                output_names=list(manifest.actions.tensors),
                opset_version=17,
                dynamo=False,
            )

    def _descend(
        self,
        name: str,
        part: nn.Module,
        loss_of: Callable[[Tensor], Tensor],
        steps: int,
        batch: int,
        rate: float,
    ) -> None:
        optimizer = torch.optim.AdamW(part.parameters(), weight_decay=0.02, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, steps + 40, pct_start=0.05)
        total, period = 0.0, max(steps // 8, 1)
        for step in range(1, steps + 1):
            loss = loss_of(torch.searchsorted(self._shares[:-1], torch.rand(batch), right=True))
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(part.parameters(), 1.0, foreach=True)
            optimizer.step()
            schedule.step()
            total += loss.item()
            if (steps - step) % period == 0 and step >= period:
                print(f"{name}: step {step} of {steps}, loss {total / period:.4f}", flush=True)
                total = 0.0

    def _observed(self, rows: Tensor) -> Tensor:
        """Return the rows of each one's history. An episode's first stands in for earlier ones."""
        return (rows[:, None] + self._history).maximum(self._data["first"][rows, None])

    def _take(self, name: str, rows: Tensor) -> Tensor:
        return self._data[name][rows].to(self._device)

    def _look(self, rows: Tensor, recoloured: bool) -> tuple[Tensor, Tensor]:
        images = self._take("images", rows).float()
        if recoloured:  # So that it goes by shape, and knows a garment of any colour.
            count = len(rows)
            mix = torch.eye(3)[_ORDERS[torch.randint(6, (count,)) * torch.randint(2, (count,))]]
            mix = mix * (0.7 + 0.45 * torch.rand(count, 1, 1)) + 0.05 * torch.randn(count, 3, 3)
            images = (images.flatten(1, 3) @ mix.to(images)).reshape(images.shape)
        return self.network.look(list(images.unbind(1)), self._take("instruction", rows))

    def _seeing_loss(self, rows: Tensor) -> Tensor:
        """The simulator's labels say where to look. Without them, the actions must."""
        (logs, keypoints), labels = self._look(rows, True), self._take("landmarks", rows)
        blind = labels.isnan().flatten(1).any(1)
        acting: Tensor | int = 0
        if blind.any():
            steps = self._observed(rows[blind.cpu()]).T[:-1]
            seen = [*(self._look(earlier, True)[1] for earlier in steps), keypoints[blind]]
            acting = self._acting_loss(rows[blind.cpu()], torch.stack(seen, 1))
        labels = labels.nan_to_num(-1)
        sides = (torch.tensor(self._data["images"].shape[2:4]) // 2).div(2).ceil()
        gaps = (places(*sides.int().tolist()).to(labels) - labels[..., None, :]) * sides.flip(0).to(
            labels
        )
        wanted = (-1.5 * gaps.square().sum(-1)).softmax(-1)
        losses = 0.02 * -(wanted * logs).sum(-1) + (keypoints - labels).abs().sum(-1)
        return acting + (losses * ((labels > 0) & (labels < 1)).all(-1)).mean()

    def _acting_loss(self, rows: Tensor, keypoints: Tensor) -> Tensor:
        """Training-time RTC: the actions that were executed next are given, for a random delay."""
        planner, steps = self.network.planner, torch.arange(self._manifest.horizon)
        ahead = (rows[:, None] + steps).minimum(self._data["last"][rows, None])
        prefix, label = self._take("executed", ahead), self._take("action", ahead)
        delay = torch.randint(self._max_delay + 1, rows.shape)
        delay = (delay * (torch.rand(rows.shape) > NO_PREFIX_SHARE)).to(self._device)
        state = self._take("state", rows)
        state = state + STATE_NOISE * planner.scale * torch.randn_like(state)
        keypoints = keypoints + KEYPOINT_NOISE * torch.randn_like(keypoints)
        chunk = planner(keypoints, state, self._take("instruction", rows), prefix, delay)
        errors = (chunk - label.lerp(prefix, planner.rejoining(delay))) / planner.scale
        # The end of a chunk is seldom executed, and least certain.
        return (errors.abs().mean(2) * (1.5 - planner.steps / len(steps))).mean()
