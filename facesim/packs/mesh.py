"""MediaPipe's face mesh, rebuilt as an ONNX graph that gives only the five points that align a face.

Its publisher ships it for TensorFlow Lite. OpenCV reads that file too, but takes three times as long to run it.
"""

from typing import Any

import numpy as np
import tflite
from onnx import TensorProto, helper, numpy_helper

from facesim.arrays import Floats
from facesim.packs.graphs import in_fast_floats

_OPSET = 17
_IR_VERSION = 8
_SIDE = 192
_POINTS = 468
# Each landmark is the mean of these points of the mesh: the eyes, the tip of the nose, and the corners of the mouth.
_LANDMARKS = ((33, 133, 159, 145), (362, 263, 386, 374), (4,), (61,), (291,))
_TYPES = {tflite.TensorType.FLOAT16: np.float16, tflite.TensorType.INT32: np.int32}
_OPTIONS = {
    "CONV_2D": tflite.Conv2DOptions,
    "DEPTHWISE_CONV_2D": tflite.DepthwiseConv2DOptions,
    "MAX_POOL_2D": tflite.Pool2DOptions,
}


def five_point_mesh(published: bytes) -> bytes:
    """Convert the published TensorFlow Lite model to ONNX.

    The graph takes `pixels`, as RGB from 0 to 1. It gives x and y of each landmark, and the logit of a face.
    """
    model = tflite.Model.GetRootAs(published)
    graph = model.Subgraphs(0)
    stored = _weights_of(model)
    names = {graph.Inputs(0): "pixels"}
    nodes: list[Any] = []
    tensors: list[Any] = []

    def constant(values: Any) -> str:
        tensors.append(numpy_helper.from_array(np.asarray(values, np.float32), f"constant{len(tensors)}"))
        return str(tensors[-1].name)

    for operator in map(graph.Operators, range(graph.OperatorsLength())):
        kind = tflite.opcode2name(model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
        source, *others = operator.InputsAsNumpy().tolist()
        output = operator.Outputs(0)
        if kind == "DEQUANTIZE":
            stored[output] = stored[source].astype(np.float32)
            continue
        attributes = _window_of(operator, kind)
        names[output] = f"value{output}"
        if kind == "CONV_2D":
            kernels, biases = (stored[index] for index in others)
            if output == graph.Outputs(0):
                kernels = _of_landmarks(kernels)
                biases = _of_landmarks(biases)
            op_type = "Conv"
            inputs = [constant(kernels.transpose(0, 3, 1, 2)), constant(biases)]
        elif kind == "DEPTHWISE_CONV_2D":
            kernels, biases = (stored[index] for index in others)
            op_type = "Conv"
            inputs = [constant(kernels.transpose(3, 0, 1, 2)), constant(biases)]
            attributes["group"] = len(biases)
        elif kind == "MAX_POOL_2D":
            op_type = "MaxPool"
            inputs = []
            attributes["kernel_shape"] = [2, 2]
        elif kind == "PRELU":
            op_type = "PRelu"
            inputs = [constant(stored[others[0]].reshape(-1, 1, 1))]
        elif kind == "PAD":
            # A convolution that adds the empty channels keeps onnxruntime's blocked layout, which a Pad would leave.
            channels_in = graph.Tensors(source).Shape(3)
            channels_out = graph.Tensors(output).Shape(3)
            op_type = "Conv"
            inputs = [constant(np.eye(channels_out, channels_in)[..., None, None])]
        else:
            op_type = "Add"
            inputs = [names[others[0]]]
        nodes.append(helper.make_node(op_type, [names[source], *inputs], [names[output]], **attributes))

    pixels = helper.make_tensor_value_info("pixels", TensorProto.FLOAT, [1, 3, _SIDE, _SIDE])
    outputs = [helper.make_tensor_value_info(names[index], TensorProto.FLOAT, None) for index in graph.OutputsAsNumpy()]
    rebuilt = helper.make_model(
        helper.make_graph(nodes, "mesh", [pixels], outputs, tensors),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
    )
    return in_fast_floats(rebuilt.SerializeToString())


def _weights_of(model: Any) -> dict[int, Any]:
    graph = model.Subgraphs(0)
    weights = {}
    for number in range(graph.TensorsLength()):
        tensor = graph.Tensors(number)
        buffer = model.Buffers(tensor.Buffer())
        if buffer.DataLength():
            weights[number] = buffer.DataAsNumpy().view(_TYPES[tensor.Type()]).reshape(tensor.ShapeAsNumpy())
    return weights


def _window_of(operator: Any, kind: str) -> dict[str, Any]:
    """Return the ONNX strides and pads of a convolution or a pooling, and nothing for any other operator."""
    if kind not in _OPTIONS:
        return {}
    table = operator.BuiltinOptions()
    options = _OPTIONS[kind]()
    options.Init(table.Bytes, table.Pos)
    stride = options.StrideH()
    # All padded kernels are 3 x 3. With a stride of two, TensorFlow pads them only below and on the right.
    pads = [2 - stride, 2 - stride, 1, 1] if options.Padding() == tflite.Padding.SAME else [0] * 4
    return {"strides": [stride] * 2, "pads": pads}


def _of_landmarks(of_points: Floats) -> Floats:
    """Reduce the last layer's weights for x, y and z of every point to those for x and y of the five landmarks."""
    by_point = of_points.reshape(_POINTS, 3, *of_points.shape[1:])
    return np.concatenate([by_point[list(points), :2].mean(axis=0) for points in _LANDMARKS])
