"""An embedder that stays in 8-bit integers from the pixels to its last layer.

onnxruntime's own quantiser leaves each PRelu in float, and the conversions around them cost more than the
convolutions. Here every tensor has a scale of 1 and a zero point of 128, with each channel's real scale folded into
the weights on either side of it, so a PRelu is the larger of two integers.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from facesim.arrays import Doubles
from facesim.packs.chain import Layer, read_chain
from facesim.packs.graphs import with_float_weights

_ZERO_POINT = 128
_PEAK = 127
_OPSET = 21
_IR_VERSION = 10
# The domain of onnxruntime's own operators, whose integer convolution takes the channels last.
_RUNTIME = "com.microsoft"
_MAX_BIAS = 2**30
_WIDE = 512

_Rounding = Callable[[Doubles], Doubles]


def _rounded_keeping_sums(weights: Doubles) -> Doubles:
    """Carry each weight's rounding error over to the next, so that a kernel's sum for each colour is kept.

    Most of the first layer's kernels cancel out on a flat patch. Rounded one by one they no longer do, and the black
    margin around a tightly cropped photo leaks into the vector, which makes all such faces look alike.
    """
    running_sums = np.floor(weights.reshape(len(weights), -1).cumsum(axis=1) + 0.5)
    rounded: Doubles = np.diff(running_sums, prepend=0).reshape(weights.shape)
    return rounded


class _Graph:
    def __init__(self, weight_bits: int) -> None:
        self.nodes: list[Any] = []
        self.tensors: list[Any] = []
        self._largest_weight = 2 ** (weight_bits - 1) - 1
        self.unit_scale = self.constant(1, np.float32)
        self.zero_point = self.constant(_ZERO_POINT, np.uint8)

    def constant(self, values: ArrayLike, kind: type) -> str:
        name = f"constant{len(self.tensors)}"
        self.tensors.append(numpy_helper.from_array(np.asarray(values).astype(kind), name))
        return name

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, list(inputs), [name], **attributes))
        return name

    def _rounded(self, layer: Layer, rounding: _Rounding = np.rint) -> tuple[Doubles, Doubles]:
        """Return whole-number weights, and the scale of each output channel."""
        # Depthwise kernels widen their products first, so they never saturate.
        largest = _PEAK if layer.is_depthwise else self._largest_weight
        scales = np.maximum(np.abs(layer.weights).max(axis=(1, 2, 3)) / largest, np.abs(layer.bias) / _MAX_BIAS)
        scales = scales.clip(min=1e-12)
        return rounding((layer.weights.T / scales).T), scales

    def convolve(self, source: str, layer: Layer, rounding: _Rounding = np.rint) -> str:
        weights, scales = self._rounded(layer, rounding)
        kernel = (
            self.constant(weights, np.int8),
            self.constant(scales, np.float32),
            self.constant(0 * scales, np.int8),
        )
        bias = self.constant(np.rint(layer.bias / scales), np.int32)
        unit = self.unit_scale, self.zero_point
        return self.add(
            "QLinearConv", source, *unit, *kernel, *unit, bias, domain=_RUNTIME, channels_last=1, **layer.attributes
        )

    def prelu(self, source: str, slopes: Doubles) -> str:
        # The kernel is called once for each pixel, so a narrow layer is reshaped to treat several pixels as one.
        slopes = np.tile(slopes, max(_WIDE // len(slopes), 1))
        rows = self.add("Reshape", source, self.constant([1, 1, -1, len(slopes)], np.int64))
        sloped = self.convolve(rows, Layer(slopes.reshape(-1, 1, 1, 1), 0 * slopes, {"group": len(slopes)}))
        shape = self.add("Shape", source)
        return self.add("Max", source, self.add("Reshape", sloped, shape))

    def project(self, source: str, layer: Layer) -> str:
        weights, scales = self._rounded(layer)
        row = self.add("Flatten", source)
        matrix = self.constant(weights.transpose(2, 3, 1, 0).reshape(-1, len(scales)), np.int8)
        integer_sums = self.add("MatMulInteger", row, matrix, self.zero_point)
        sums = self.add("Cast", integer_sums, to=TensorProto.FLOAT)
        scaled = self.add("Mul", sums, self.constant(scales, np.float32))
        return self.add("Add", scaled, self.constant(layer.bias, np.float32))


def integer_embedder(published: bytes, peaks: Sequence[Sequence[float]], weight_bits: int) -> bytes:
    """Build the integer graph, whose input is pixels from 0 to 255.

    `peaks` holds the largest absolute activation of each channel of each convolution.
    """
    model = with_float_weights(published)
    chain = read_chain(model)
    graph = _Graph(weight_bits)
    source = model.graph.input[0]
    source.type.tensor_type.shape.dim[0].dim_param = "batch"
    first = chain.convolutions[0]
    first.bias += (_ZERO_POINT - chain.pixel_offset) * first.weights.sum(axis=(1, 2, 3))
    # The fast kernels take channels in fours.
    first.weights = np.pad(first.weights, ((0, 0), (0, 1), (0, 0), (0, 0)))
    pixels = graph.add("QuantizeLinear", source.name, graph.unit_scale, graph.constant(0, np.uint8))
    padded = graph.add("Pad", pixels, graph.constant([0, 0, 0, 0, 0, 1, 0, 0], np.int64))
    value = graph.add("Transpose", padded, perm=[0, 2, 3, 1])
    for layer, following, peak in zip(chain.convolutions, [*chain.convolutions[1:], chain.dense], peaks, strict=True):
        # PRelu is max(x, a x) only for a <= 1. For a steeper slope it is -a max(-x, -x / a).
        steep = layer.slopes > 1
        step = np.array(peak) / _PEAK
        layer.scale_outputs(np.where(steep, -1, 1) / step)
        following.scale_inputs(np.where(steep, -layer.slopes, 1) * step)
        slopes = np.where(steep, 1 / layer.slopes.clip(min=1), layer.slopes)
        rounding: _Rounding = _rounded_keeping_sums if layer is first else np.rint
        value = graph.prelu(graph.convolve(value, layer, rounding), slopes)
    embedding = graph.project(value, chain.dense)
    output = helper.make_tensor_value_info(embedding, TensorProto.FLOAT, ["batch", len(chain.dense.bias)])
    built = helper.make_graph(graph.nodes, "int8", [source], [output], graph.tensors)
    opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_RUNTIME, 1)]
    return bytes(helper.make_model(built, opset_imports=opsets, ir_version=_IR_VERSION).SerializeToString())
