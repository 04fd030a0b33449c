"""Small PyTorch modules, each using lists or splits in a way that real models do."""

import torch
from torch import Tensor, nn

WIDTH = 64


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(x).chunk(3, -1)
        return torch.softmax(q @ k.transpose(1, 2) / 8, -1) @ v


class ShortLastChunk(nn.Module):
    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        head, tail = x.split(40, -1)
        return head.relu(), tail.tanh()


class OversizedChunk(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.split(1000, -1)[0].relu()


class EmptyPiece(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        a, nothing, b = x.split([24, 0, 40], -1)
        return torch.cat([b, nothing, a], -1)


class ManyPieces(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([piece.tanh() for piece in reversed(x.split(1, -1))], -1)


class Coordinates(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        sides = x[:, :, :4].unbind(2)
        return (sides[2] - sides[0]) * (sides[3] - sides[1])


class SplitByShapes(nn.Module):
    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        first, rest = torch.cat([x, x[:, :1]], 1).tanh().split([x.shape[1], 1], 1)
        return first, rest


class EndsOfDynamicAxis(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        chunks = x.split(3, 1)
        return chunks[0].sum(1) - chunks[-1].sum(1)


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.Linear(WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        state = x[:, 0] * 0
        states = []
        for step in x.unbind(1):
            state = torch.tanh(self.cell(state) + step)
            states.append(state)
        return torch.stack(states, 1)


class Backward(Recurrent):
    def forward(self, x: Tensor) -> Tensor:
        state = x[:, 0] * 0
        states: list[Tensor] = []
        for i in range(x.size(1)):
            state = torch.tanh(self.cell(state) + x[:, x.size(1) - 1 - i])
            states.insert(0, state)
        return torch.stack(states, 1)


class ReadsLast(Recurrent):
    def forward(self, x: Tensor) -> Tensor:
        states = [x[:, 0]]
        for step in x.unbind(1):
            states.append(torch.tanh(self.cell(states[-1]) + step))
        return torch.stack(states, 1)


class ChunkedFeedForward(Recurrent):
    def forward(self, x: Tensor) -> Tensor:
        results = []
        for chunk in x.split(3, 1):
            results.append(self.cell(self.cell(chunk).relu()))
        return torch.cat(results, 1)


class ConditionalAppend(Recurrent):
    def forward(self, x: Tensor) -> Tensor:
        kept = [x[:, 0]]
        for step in x.unbind(1):
            if bool(step.sum() > 0):
                kept.append(self.cell(step))
        return torch.stack(kept, 1)


class Filter(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        survivors = []
        for rows in x.unbind(1):
            survivors.append(rows[rows[:, 0] > 0])
        return torch.cat(survivors)


class Segments(nn.Module):
    """Each mask picks a small part of a large tensor."""

    def forward(self, x: Tensor) -> Tensor:
        labels = (x.abs() * 1000).long().reshape(-1, x.size(2)) % x.size(1)
        places = []
        for i in range(x.size(1)):
            places.append(torch.nonzero(labels == i))
        return torch.cat(places)


class Thresholds(nn.Module):
    """Each mask picks about half of a large tensor."""

    def forward(self, x: Tensor) -> Tensor:
        rows = x.reshape(-1, x.size(2))
        above = []
        for i in range(x.size(1)):
            above.append(rows[rows[:, 0] > x[0, i, 1]])
        return torch.cat(above)


class Spans(Recurrent):
    """The data decide where each slice ends."""

    def forward(self, x: Tensor) -> Tensor:
        spans = []
        for i in range(x.size(1)):
            length = int(x[0, i, :8].argmax())
            spans.append(self.cell(x[:, i : i + length]))
        return torch.cat(spans, 1)


class SlidingWindow(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        window = [x[:, 0], x[:, 0], x[:, 0]]
        for step in x.unbind(1):
            window.append(step + window[0] * 0.5)
            window.pop(0)
        return torch.stack(window)


class Tiles(Recurrent):
    def forward(self, x: Tensor) -> Tensor:
        rows = []
        for i in range(x.size(1)):
            tiles = []
            for j in range(x.size(0)):
                tiles.append(self.cell(x[j, i]))
            rows.append(torch.stack(tiles))
        return torch.stack(rows)


class History(Recurrent):
    def forward(self, x: Tensor) -> Tensor:
        seen = [x[:, 0]]
        for step in x.unbind(1):
            seen.append(self.cell(torch.stack(seen).mean(0)) + step)
        return torch.stack(seen, 1)


class Overwrite(Recurrent):
    def forward(self, x: Tensor) -> Tensor:
        steps = list(x.unbind(1))
        for i in range(len(steps)):
            steps[i] = self.cell(steps[i])
        return torch.stack(steps, 1)


class PushAndPop(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        stack = []
        for i in range(x.size(1)):
            stack.append(x[: 1 + i % 2, i, : 8 + i % 5])
        total = x[0, 0, 0]
        for _ in range(x.size(1)):
            total = total * 0.5 + stack.pop().mean()
        return total


class ListByBranch(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        if bool(x.sum() > 0):  # noqa: SIM108 - TorchScript wants a statement here.
            parts = [x, x.tanh()]
        else:
            parts = [x.relu(), x, -x]
        return torch.cat(parts, 1)


# Which exporter leaves sequences in each. Every module takes one [batch, steps, WIDTH] tensor.
DYNAMO = [Attention, ShortLastChunk, OversizedChunk, EmptyPiece, ManyPieces, SplitByShapes]
SCRIPT = [
    Coordinates,
    EndsOfDynamicAxis,
    Recurrent,
    Backward,
    ReadsLast,
    ChunkedFeedForward,
    ConditionalAppend,
    Filter,
    Segments,
    Thresholds,
    Spans,
    SlidingWindow,
    Tiles,
    History,
    Overwrite,
    PushAndPop,
    ListByBranch,
]
