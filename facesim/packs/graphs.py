"""Rewrites of ONNX graphs that change how they run and not what they compute."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from facesim.arrays import Floats

_IR_VERSION_WITH_PRIVATE_WEIGHTS = 4
_OPERATORS_WITH_WEIGHTS = ("Conv", "FusedConv", "Gemm", "FusedGemm", "MatMul", "FusedMatMul")
_LARGE_FROM_NUMBERS = 10_000


def in_fast_floats(published: bytes) -> bytes:
    model = with_float_weights(published)
    _replace_prelu(model.graph)
    return bytes(model.SerializeToString())


def any_batch_embedder(published: bytes) -> bytes:
    """Rewrite the embedder to take a batch of any size. This is for a GPU, where PRelu costs nothing extra."""
    model = with_float_weights(published)
    for value in (*model.graph.input, *model.graph.output):
        for batch in value.type.tensor_type.shape.dim[:1]:
            batch.dim_param = "batch"
    return bytes(model.SerializeToString())


def with_float_weights(published: bytes) -> onnx.ModelProto:
    """Expand block-quantised weights, which onnxruntime cannot load, and drop the inputs that are really weights."""
    model = onnx.load_from_string(published)
    graph = model.graph
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    stored = set(weights)
    nodes = []
    for node in graph.node:
        attributes = attributes_of(node)
        constant = all(name in weights for name in node.input)
        if constant and node.op_type == "DequantizeLinear" and attributes.get("block_size"):
            values, *per_block = (weights[name].astype(np.float32) for name in node.input)
            axis = attributes.get("axis", 1)
            blocks = np.arange(values.shape[axis]) // attributes["block_size"]
            scale, *zero = (np.take(array, blocks, axis) for array in per_block)
            weights[node.output[0]] = (values - sum(zero)) * scale
        elif constant and node.op_type == "Reshape" and weights[node.input[1]].all():
            weights[node.output[0]] = weights[node.input[0]].reshape(weights[node.input[1]])
        else:
            nodes.append(node)
    used = {name for node in nodes for name in node.input}
    inputs = [value for value in graph.input if value.name in used - stored]
    tensors = [numpy_helper.from_array(array, name) for name, array in weights.items() if name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, inputs, list(graph.output), tensors))
    model.ir_version = max(model.ir_version, _IR_VERSION_WITH_PRIVATE_WEIGHTS)
    return model


def with_weights_as_inputs(serialised: bytes) -> tuple[bytes, list[Floats]]:
    """Take the large float weights out of a graph. Return the graph, and the values of the inputs that it gained."""
    model = onnx.load_from_string(serialised)
    graph = model.graph
    names = {node.input[1] for node in graph.node if node.op_type in _OPERATORS_WITH_WEIGHTS}
    weights = []
    for position, tensor in reversed(list(enumerate(graph.initializer))):
        is_large = np.prod(tensor.dims) >= _LARGE_FROM_NUMBERS
        if tensor.name in names and is_large and tensor.data_type == onnx.TensorProto.FLOAT:
            weights.append(numpy_helper.to_array(tensor))
            graph.input.append(helper.make_tensor_value_info(tensor.name, tensor.data_type, list(tensor.dims)))
            del graph.initializer[position]
    return bytes(model.SerializeToString()), weights


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def _replace_prelu(graph: onnx.GraphProto) -> None:
    """Write PRelu as x + (1 - a) relu(-x), with 1x1 depthwise convolutions for the products.

    onnxruntime keeps convolutions in a blocked memory layout, and has to leave it and return for every PRelu.
    It merges the relu and the sum into the convolutions before them, so this form takes two passes over the memory.
    """
    weights = {tensor.name: tensor for tensor in graph.initializer}
    nodes: list[onnx.NodeProto] = []
    replaced = set()

    def scale(source: str, factors: Floats, output: str) -> onnx.NodeProto:
        graph.initializer.append(numpy_helper.from_array(factors.reshape(-1, 1, 1, 1), f"{output}.weight"))
        return helper.make_node("Conv", [source, f"{output}.weight"], [output], group=factors.size)

    for node in graph.node:
        tensor = weights.get(node.input[1]) if node.op_type == "PRelu" else None
        if tensor is None or len(tensor.dims) < 3 or tensor.dims[-3] == 1 or list(tensor.dims[-2:]) != [1, 1]:
            nodes.append(node)
            continue
        slopes = numpy_helper.to_array(tensor)
        source = node.input[0]
        output = node.output[0]
        replaced.add(tensor.name)
        nodes += [
            scale(source, -np.ones_like(slopes), f"{output}.negated"),
            helper.make_node("Relu", [f"{output}.negated"], [f"{output}.relu"]),
            scale(f"{output}.relu", 1 - slopes, f"{output}.lift"),
            helper.make_node("Add", [f"{output}.lift", source], [output]),
        ]
    unused = replaced - {name for node in nodes for name in node.input}
    tensors = [tensor for tensor in graph.initializer if tensor.name not in unused]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, list(graph.input), list(graph.output), tensors))
