"""A graph of the architecture of buffalo_l's embedder, IResNet-50, with random weights.

It is as slow and as large as `w600k_r50.onnx`, and recognises nobody. Never measure accuracy with it.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

HEAVY_PACK = "heavy"
DIMENSION = 512
# The channels and the number of blocks of each stage.
_STAGES = ((64, 3), (128, 4), (256, 14), (512, 3))
_LAST_SIDE = 7


class _Graph:
    def __init__(self):
        self.nodes = []
        self.tensors = []
        self._random = np.random.default_rng(0)

    def constant(self, values):
        name = f"weight{len(self.tensors)}"
        self.tensors.append(numpy_helper.from_array(np.asarray(values, np.float32), name))
        return name

    def weights(self, shape, gain=1.0):
        """They keep the size of the activations, which would otherwise overflow or vanish."""
        deviation = gain * float(np.prod(shape[1:])) ** -0.5
        return self.constant(self._random.standard_normal(shape, np.float32) * deviation)

    def add(self, operator, *inputs, **attributes):
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, list(inputs), [name], **attributes))
        return name

    def convolution(self, source, channels_in, channels, side=3, stride=1, gain=1.0):
        """As in the published file, the batch normalisation after it is folded into its weights and its bias."""
        weights = self.weights((channels, channels_in, side, side), gain)
        bias = self.constant(np.zeros(channels))
        return self.add("Conv", source, weights, bias, strides=[stride] * 2, pads=[side // 2] * 4)

    def normalisation(self, source, channels):
        gain_shift_mean_variance = [self.constant(np.full(channels, value)) for value in (1, 0, 0, 1)]
        return self.add("BatchNormalization", source, *gain_shift_mean_variance)

    def prelu(self, source, channels):
        return self.add("PRelu", source, self.constant(self._random.uniform(0.1, 0.4, (channels, 1, 1))))

    def block(self, source, channels_in, channels, stride):
        value = self.normalisation(source, channels_in)
        value = self.convolution(value, channels_in, channels)
        value = self.prelu(value, channels)
        value = self.convolution(value, channels, channels, stride=stride, gain=0.3)
        if stride > 1:
            source = self.convolution(source, channels_in, channels, side=1, stride=stride)
        return self.add("Add", value, source)


def iresnet50():
    graph = _Graph()
    channels_in = 64
    value = graph.prelu(graph.convolution("pixels", 3, channels_in), channels_in)
    for channels, blocks in _STAGES:
        for number in range(blocks):
            value = graph.block(value, channels_in, channels, stride=1 if number else 2)
            channels_in = channels
    value = graph.add("Flatten", graph.normalisation(value, channels_in))
    weights = graph.weights((DIMENSION, channels_in * _LAST_SIDE**2))
    value = graph.add("Gemm", value, weights, graph.constant(np.zeros(DIMENSION)), transB=1)
    value = graph.normalisation(value, DIMENSION)
    pixels = helper.make_tensor_value_info("pixels", TensorProto.FLOAT, ["batch", 3, 112, 112])
    embedding = helper.make_tensor_value_info(value, TensorProto.FLOAT, [1, DIMENSION])
    built = helper.make_graph(graph.nodes, "iresnet50", [pixels], [embedding], graph.tensors)
    return helper.make_model(built, opset_imports=[helper.make_opsetid("", 11)], ir_version=6)


def add_heavy_pack(models, threshold=0.4):
    """Write it into a models folder as a user's own pack, behind the default detector."""
    folder = models / HEAVY_PACK
    folder.mkdir(parents=True)
    onnx.save(iresnet50(), folder / "iresnet50.onnx")
    description = f'embedder = "iresnet50.onnx"\nthreshold = {threshold}\nmean = 127.5\nstd = 127.5\n'
    (folder / "pack.toml").write_text(description)
