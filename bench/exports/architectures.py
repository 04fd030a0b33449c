"""Architectures from torchvision and transformers, made tiny, with random weights."""
# These packages are only installed to make the exports, so they have no types here.
# mypy: disable-error-code="import-not-found,misc"

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import torch
import transformers
from torch import Tensor, nn
from torchvision import models
from torchvision.models import detection
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.ops import MultiScaleRoIAlign

Exporter = Literal["dynamo", "unoptimized", "script", "trace"]
WORDS = 96
TEXT: dict[str, Any] = {
    "vocab_size": WORDS,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "attn_implementation": "eager",
    "initializer_range": 0.2,
}
DETECTOR: dict[str, Any] = {"num_classes": 3, "min_size": 64, "max_size": 64}


@dataclass(frozen=True)
class Architecture:
    name: str
    exporter: Exporter
    make: Callable[[], nn.Module]
    draw: Callable[[], Tensor]
    open_axes: dict[int, str]


class FirstResult(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = self.model(x)[0]
        return result


class Detections(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        found = self.model([x[0]])[0]
        return found["boxes"], found["scores"], found["labels"]


def lively(model: nn.Module) -> nn.Module:
    """The libraries' small initial weights would give results that any tolerance accepts."""
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
    return model


def sighted(detector: nn.Module) -> nn.Module:
    """Without the biases that say "background", and with boxes that stay near their anchors."""
    for name, weight in lively(detector).named_parameters():
        if name.endswith("bias"):
            nn.init.zeros_(weight)
        elif "bbox" in name:
            nn.init.normal_(weight, std=0.01)
        elif "cls" in name:
            nn.init.normal_(weight, std=0.3 / weight[0].numel() ** 0.5)
    return Detections(detector)


def backbone() -> nn.Module:
    layers = [nn.Conv2d(3, 8, 4, 4), nn.ReLU(), nn.Conv2d(8, 16, 4, 4), nn.ReLU()]
    model = nn.Sequential(*layers)
    model.out_channels = 16
    return model


def anchors() -> AnchorGenerator:
    return AnchorGenerator(sizes=((16, 32),), aspect_ratios=((1.0,),))


def retinanet() -> nn.Module:
    model = detection.RetinaNet(
        backbone(), anchor_generator=anchors(), detections_per_img=3, **DETECTOR
    )
    return sighted(model)


def faster_rcnn() -> nn.Module:
    model = detection.FasterRCNN(
        backbone(),
        rpn_anchor_generator=anchors(),
        rpn_post_nms_top_n_test=8,
        box_roi_pool=MultiScaleRoIAlign(["0"], output_size=2, sampling_ratio=2),
        box_head=detection.faster_rcnn.TwoMLPHead(64, 16),
        box_predictor=detection.faster_rcnn.FastRCNNPredictor(16, 3),
        box_detections_per_img=3,
        **DETECTOR | {"num_classes": None},
    )
    return sighted(model)


def shufflenet() -> nn.Module:
    return lively(models.ShuffleNetV2([2, 2, 2], [8, 16, 16, 32, 32], num_classes=10))


def densenet() -> nn.Module:
    return lively(models.DenseNet(4, (2, 2), 8, bn_size=2, num_classes=10))


def swin() -> nn.Module:
    return lively(models.SwinTransformer([4, 4], 16, [2], [2], [4, 4], num_classes=10))


def bert() -> nn.Module:
    return FirstResult(transformers.BertModel(transformers.BertConfig(**TEXT)))


def llama() -> nn.Module:
    config = transformers.LlamaConfig(num_key_value_heads=2, use_cache=False, **TEXT)
    return FirstResult(transformers.LlamaForCausalLM(config))


def gpt2() -> nn.Module:
    config = transformers.GPT2Config(n_positions=64, use_cache=False, **TEXT)
    return FirstResult(transformers.GPT2LMHeadModel(config))


def images(count: int, side: int) -> Callable[[], Tensor]:
    return lambda: torch.rand(count, 3, side, side)


def tokens() -> Tensor:
    return torch.randint(WORDS, (1, 12))


ARCHITECTURES = [
    Architecture("shufflenet", "unoptimized", shufflenet, images(2, 64), {0: "batch"}),
    Architecture("densenet", "script", densenet, images(2, 32), {0: "batch"}),
    Architecture("swin", "trace", swin, images(2, 32), {0: "batch"}),
    Architecture("retinanet", "trace", retinanet, images(1, 64), {}),
    Architecture("faster_rcnn", "trace", faster_rcnn, images(1, 64), {}),
    Architecture("bert", "dynamo", bert, tokens, {1: "tokens"}),
    Architecture("llama", "unoptimized", llama, tokens, {1: "tokens"}),
    Architecture("gpt2", "dynamo", gpt2, tokens, {1: "tokens"}),
]
