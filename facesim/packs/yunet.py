"""YuNet's graph, rewritten to take any size and to run in half as many steps. It computes the same."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from facesim.packs.graphs import attributes_of, with_float_weights

_STRIDES = (8, 16, 32)
_HEADS = ("cls", "obj", "bbox", "kps")
# Two scores, a box and five landmarks: 16 numbers, which fill the blocks that onnxruntime's fast kernels work in.
_SCORES = 2
_SHAPE = 14


def any_size_detector(published: bytes) -> bytes:
    """Rewrite YuNet to take an image's rows of BGR bytes, as they lie in memory.

    The graph gives a row for each cell, those of the finest stride first: its squared score, and its box and landmarks.
    """
    model = with_float_weights(published)
    graph = model.graph
    _read_interleaved_colours(graph)
    for name, numbers in {"rows": [-1, _SCORES + _SHAPE], "parts": [_SCORES, _SHAPE], "across": [1]}.items():
        graph.initializer.append(numpy_helper.from_array(np.array(numbers, np.int64), name))
    # Bytes are a quarter of the size to copy, and onnxruntime converts them into memory that it has at hand.
    source = graph.input[0].name
    graph.input[0].name = "pixels"
    graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    nodes = [
        helper.make_node("Cast", ["pixels"], [source], to=onnx.TensorProto.FLOAT),
        *graph.node,
        *(node for stride in _STRIDES for node in _joined_heads(graph, stride)),
        helper.make_node("Concat", [f"cells_{stride}" for stride in _STRIDES], ["cells"], axis=0),
        helper.make_node("Split", ["cells", "parts"], ["logits", "shapes"], axis=1),
        helper.make_node("Sigmoid", ["logits"], ["scores"]),
        helper.make_node("ReduceProd", ["scores", "across"], ["squared_scores"], keepdims=0),
    ]
    outputs = ("squared_scores", "shapes")
    # Only the nodes that the new outputs depend on are kept.
    needed = set(outputs)
    kept: list[onnx.NodeProto] = []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.insert(0, node)
    tensors = [tensor for tensor in graph.initializer if tensor.name in needed]
    results = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs]
    graph.CopyFrom(helper.make_graph(kept, graph.name, list(graph.input), results, tensors))
    return bytes(model.SerializeToString())


def _read_interleaved_colours(graph: onnx.GraphProto) -> None:
    """Make the first convolution read interleaved colours, as one plane of three times the width.

    The colours then need not be separated first.
    """
    first = next(node for node in graph.node if graph.input[0].name in node.input)
    tensor = next(tensor for tensor in graph.initializer if tensor.name == first.input[1])
    attributes = attributes_of(first)
    kernels = numpy_helper.to_array(tensor).transpose(0, 2, 3, 1)
    count, rows, _, colours = kernels.shape
    tensor.CopyFrom(numpy_helper.from_array(kernels.reshape(count, 1, rows, -1), tensor.name))
    del first.attribute[:]
    for name in ("strides", "pads"):
        widened = np.reshape(attributes[name], (-1, 2)) * [1, colours]
        first.attribute.append(helper.make_attribute(name, widened.ravel().tolist()))
    planes, height, width = graph.input[0].type.tensor_type.shape.dim[1:]
    planes.dim_value = 1
    height.dim_param = "height"
    width.dim_param = "bytes_in_a_row"


def _joined_heads(graph: onnx.GraphProto, stride: int) -> list[onnx.NodeProto]:
    """Return nodes that compute the four heads of one stride together.

    Each head is a pointwise and then a depthwise convolution of the same features, so their weights can be stacked.
    """
    producers = {node.output[0]: node for node in graph.node}
    stored = {tensor.name: tensor for tensor in graph.initializer}

    def convolution_before(value: str) -> onnx.NodeProto:
        node = producers[value]
        return node if node.op_type == "Conv" else convolution_before(node.input[0])

    def joined(parts: list[onnx.NodeProto], name: str) -> list[str]:
        names = [f"{name}_weights", f"{name}_bias"]
        for position, tensor in enumerate(names, 1):
            arrays = [numpy_helper.to_array(stored[part.input[position]]) for part in parts]
            graph.initializer.append(numpy_helper.from_array(np.concatenate(arrays), tensor))
        return names

    depthwise = [convolution_before(f"{head}_{stride}") for head in _HEADS]
    pointwise = [convolution_before(node.input[0]) for node in depthwise]
    mixed = f"mixed_{stride}"
    smoothed = f"smoothed_{stride}"
    grid = f"grid_{stride}"
    return [
        helper.make_node("Conv", [pointwise[0].input[0], *joined(pointwise, mixed)], [mixed]),
        helper.make_node(
            "Conv", [mixed, *joined(depthwise, smoothed)], [smoothed], group=_SCORES + _SHAPE, pads=[1] * 4
        ),
        helper.make_node("Transpose", [smoothed], [grid], perm=[0, 2, 3, 1]),
        helper.make_node("Reshape", [grid, "rows"], [f"cells_{stride}"]),
    ]
