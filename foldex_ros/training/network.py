"""A small policy network: keypoints from each view, then a perceptron that draws a smooth chunk."""

import numpy as np
import torch
from scipy.interpolate import BSpline
from torch import Tensor, nn
from torch.nn import functional

KEYPOINTS, WIDTH, BLOCKS, CONTROL_POINTS = 9, 320, 3, 13
REJOIN_S = 0.5  # After the prefix, a chunk takes this long to come back to where it should be.
_GLIMPSES_S = (0.0, 0.1, 0.3)  # The rows that the network sees, back from the prefix's last.


def _stage(inputs: int, outputs: int, size: int, stride: int = 1, dilation: int = 1) -> nn.Module:
    padding = dilation * ((size - 1) // 2)
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Eyes(nn.Module):
    """Finds keypoints in one view, each as a map of where it may be."""

    def __init__(self, instructions: int) -> None:
        super().__init__()
        self.near = nn.Sequential(_stage(3, 16, 4, 2), _stage(16, 32, 3, 2))
        self.down = _stage(32, 48, 3, 2)
        self.instruction = nn.Embedding(instructions, 48, _weight=torch.zeros(instructions, 48))
        self.far = nn.ModuleList(_stage(48, 48, 3, dilation=each) for each in (2, 3, 1))
        self.up = nn.Conv2d(48, 32, 1)
        self.maps = nn.Sequential(_stage(32, 24, 3), nn.Conv2d(24, KEYPOINTS, 1))

    def forward(self, image: Tensor, instruction: Tensor) -> tuple[Tensor, Tensor]:
        """Return the maps' logarithms, and their means, from 0 to 1 across and down."""
        near = self.near(image.permute(0, 3, 1, 2).float() / 128 - 1)
        far = self.down(near) + self.instruction(instruction)[..., None, None]
        for stage in self.far:
            far = far + stage(far)
        maps = self.maps(near + functional.interpolate(self.up(far), near.shape[2:])).contiguous()
        logs = maps.flatten(2).log_softmax(-1)
        return logs, logs.exp() @ places(*maps.shape[2:]).to(logs)


def places(height: int, width: int) -> Tensor:
    """Return the centres of a map's cells, (cells, 2)."""
    down, across = ((torch.arange(side) + 0.5) / side for side in (height, width))
    return torch.stack(torch.meshgrid(across, down, indexing="xy"), dim=-1).reshape(-1, 2)


class Planner(nn.Module):
    """Normalisation is inside, so the export stands alone."""

    def __init__(
        self, actions: Tensor, views: int, instructions: int, horizon: int, rate_hz: float
    ) -> None:
        """There is a view for each camera and each step of the history."""
        super().__init__()
        size, self._rate_hz = actions.shape[1], rate_hz
        # Chunks are splines. Step-to-step noise would run into the arms' acceleration limits.
        knots = np.r_[[0] * 3, np.linspace(0, 1, CONTROL_POINTS - 2), [1] * 3]
        basis = BSpline.design_matrix(np.linspace(0, 1, horizon), knots, 3).toarray()
        self.register_buffer("basis", torch.tensor(basis).float())
        self.register_buffer("steps", torch.arange(horizon))
        self.register_buffer("glimpses", (torch.tensor(_GLIMPSES_S) * rate_hz).round().long())
        self.register_buffer("mean", actions.mean(0))
        self.register_buffer("scale", actions.std(0).clamp(min=0.05))
        known = 2 * KEYPOINTS * views + size * (1 + len(_GLIMPSES_S)) + 2
        self.instruction = nn.Embedding(instructions, WIDTH)
        self.first = nn.Linear(known, WIDTH)
        self.blocks = nn.ModuleList(nn.Linear(WIDTH, 2 * WIDTH) for _ in range(BLOCKS))
        self.last = nn.Linear(WIDTH, CONTROL_POINTS * size)
        nn.init.zeros_(self.last.weight)
        nn.init.normal_(self.instruction.weight, std=0.3)

    def rejoining(self, delay: Tensor) -> Tensor:
        """Return (batch, horizon, 1) weights: 1 in the prefix, then falling smoothly to 0."""
        s = ((self.steps - delay[:, None] + 1) / (REJOIN_S * self._rate_hz)).clamp(0, 1)
        return ((1 - s * s * (3 - 2 * s)) * (delay[:, None] > 0))[..., None]

    def forward(
        self, keypoints: Tensor, state: Tensor, instruction: Tensor, prefix: Tensor, delay: Tensor
    ) -> Tensor:
        """The first `delay` rows of the prefix come back unchanged, and the rest are never read.

        Keypoints are (batch, history, cameras, keypoints, 2). The earlier ones count as motions.
        """
        seen = torch.cat([3 * (keypoints[:, :-1] - keypoints[:, -1:]), keypoints[:, -1:] - 0.5], 1)
        size, given = state.shape[1], (delay > 0).float()[:, None]
        rows = (delay[:, None] - 1 - self.glimpses).clamp(min=0)[..., None].expand(-1, -1, size)
        glimpses = prefix.gather(1, rows)
        ahead = 2 * ((glimpses - state[:, None]) / self.scale).flatten(1) * given
        known = [10 * seen.flatten(1), (state - self.mean) / self.scale, ahead, given]
        hidden = self.first(torch.cat([*known, delay[:, None] * 3 / self._rate_hz], dim=1))
        hidden = hidden + self.instruction(instruction)
        for block in self.blocks:  # Gates let the phase of a fold choose which keypoints matter.
            gate, value = block(functional.layer_norm(hidden, (WIDTH,))).chunk(2, dim=1)
            hidden = hidden + functional.silu(gate) * value
        points = self.last(hidden).reshape(-1, CONTROL_POINTS, size)
        free = self.mean + self.scale * (self.basis @ points)
        joined = free + self.rejoining(delay) * (glimpses[:, :1] - free.gather(1, rows[:, :1]))
        return torch.where(self.steps[:, None] < delay[:, None, None], prefix, joined)


class Network(nn.Module):
    def __init__(self, eyes: list[Eyes], planner: Planner) -> None:
        super().__init__()
        self.eyes, self.planner = nn.ModuleList(eyes), planner

    def look(self, images: list[Tensor], instruction: Tensor) -> tuple[Tensor, Tensor]:
        """As Eyes, with a dimension for the cameras after the batch's."""
        seen = [eyes(image, instruction) for eyes, image in zip(self.eyes, images, strict=True)]
        logs, keypoints = zip(*seen, strict=True)
        return torch.stack(logs, 1), torch.stack(keypoints, 1)

    def forward(self, state: Tensor, instruction: Tensor, *rest: Tensor) -> Tensor:
        """The rest are each camera's image, and with RTC, the prefix and the delay.

        With a history, the state and the images have an axis for it.
        """
        images, rtc = list(rest[: len(self.eyes)]), rest[len(self.eyes) :]
        if state.ndim == 2:
            state, images = state[:, None], [image[:, None] for image in images]
        steps, state = state.shape[1], state[:, -1]
        told = instruction[:, None].expand(-1, steps).flatten()
        keypoints = self.look([image.flatten(0, 1) for image in images], told)[1]
        keypoints = keypoints.reshape(-1, steps, len(images), KEYPOINTS, 2)
        prefix, delay = rtc or (
            state[:, None].expand(-1, len(self.planner.steps), -1),
            0 * instruction,
        )
        return self.planner(keypoints, state, instruction, prefix, delay)
