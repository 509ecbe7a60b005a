"""Reading an embedder that is one chain of convolutions and PRelus, as SFace is, into plain arrays.

`integers.py` builds the INT8 form of the embedder from them.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from facesim.arrays import Doubles
from facesim.packs.graphs import attributes_of


@dataclass
class Layer:
    """A convolution or the last, dense layer, with the batch normalisation that follows it folded in."""

    weights: Doubles
    bias: Doubles
    attributes: dict[str, Any]
    slopes: Doubles = field(default_factory=lambda: np.empty(0))
    """The slopes of the PRelu that follows, if one does."""
    activation: str = ""
    """The name of the PRelu's input in the float graph."""

    @property
    def is_depthwise(self) -> bool:
        return bool(self.attributes.get("group", 1) > 1)

    def scale_outputs(self, factors: Doubles) -> None:
        self.weights = (self.weights.T * factors).T
        self.bias = self.bias * factors

    def scale_inputs(self, factors: Doubles) -> None:
        self.weights = self.weights * factors.reshape((-1, 1, 1, 1) if self.is_depthwise else (1, -1, 1, 1))


@dataclass(frozen=True)
class Chain:
    pixel_offset: float
    """The value that is subtracted from each pixel before the first layer."""
    convolutions: list[Layer]
    dense: Layer
    """The last layer, shaped like a convolution that covers the whole of the last feature map."""


def read_chain(model: onnx.ModelProto) -> Chain:
    stored = {tensor.name: numpy_helper.to_array(tensor).astype(np.float64) for tensor in model.graph.initializer}
    layers: list[Layer] = []
    pixel_offset = 0.0
    # A pending scaling and shift, which are folded into the next layer.
    factors = np.ones(1)
    shifts = np.zeros(1)
    for node in model.graph.node:
        values = [stored[name] for name in node.input if name in stored]
        attributes = attributes_of(node)
        match node.op_type:
            case "Sub":
                pixel_offset = values[0].item()
            case "Mul":
                factors = values[0]
            case "Conv" | "Gemm":
                weights = values[0]
                if node.op_type == "Gemm":
                    side = round((weights.shape[1] / len(layers[-1].bias)) ** 0.5)
                    weights = weights.reshape(len(weights), -1, side, side)
                # The layer's own bias, if it has one, plus the pending shift passed through the weights.
                bias = sum(values[1:]) + (weights * shifts[:, None, None]).sum(axis=(1, 2, 3))
                layers.append(Layer(weights, bias, attributes))
                layers[-1].scale_inputs(factors)
                factors = np.ones(1)
                shifts = np.zeros(1)
            case "BatchNormalization":
                gain, shift, mean, variance = values
                gain = gain / np.sqrt(variance + attributes["epsilon"])
                # Before the PRelu it is folded into this layer, and after it into the next.
                if not layers[-1].activation:
                    layers[-1].scale_outputs(gain)
                    layers[-1].bias += shift - mean * gain
                else:
                    factors = gain
                    shifts = shift - mean * gain
            case "PRelu":
                layers[-1].slopes = values[0].ravel()
                layers[-1].activation = node.input[0]
            case other if other not in ("Constant", "Dropout", "Flatten"):
                raise ValueError(f"{other} cannot be kept in integers")
    return Chain(pixel_offset, layers[:-1], layers[-1])
