"""One query against many 8-bit vectors, through onnxruntime's SIMD kernel, which keeps up with the memory."""

import numpy as np
from numpy.typing import NDArray

from facesim.arrays import Floats

# The kernel wants the query unsigned, and without VNNI it adds pairs of products in 16 bits. So a query gets 7 bits.
QUERY_PEAK = 63
_SHIFT = QUERY_PEAK + 1
_GRAPH = """
<ir_version: 10, opset_import: ["" : 21]>
scan (uint8[1, D] query, int8[D, N] codes) => (int32[1, N] products) {
    products = MatMulInteger(query, codes)
}
"""


def surpluses_of(codes: NDArray[np.int8]) -> NDArray[np.int32]:
    """The kernel shifts the query to make it unsigned. Return what that shift adds to each row's product."""
    surpluses: NDArray[np.int32] = codes.sum(axis=1, dtype=np.int32) * _SHIFT
    return surpluses


def scan_graph() -> NDArray[np.uint8]:
    """Build the scan's ONNX graph. It is saved with the codes, because importing onnx is slow."""
    from onnx import parser

    return np.frombuffer(parser.parse_model(_GRAPH).SerializeToString(), np.uint8)


class Scanner:
    def __init__(self, graph: NDArray[np.uint8]) -> None:
        from facesim.inference.sessions import open_session

        self._session = open_session(graph.tobytes(), "the search index", varying_sizes=True)

    def __call__(
        self, query: NDArray[np.int8], codes: NDArray[np.int8], surpluses: NDArray[np.int32], scales: Floats
    ) -> Floats:
        """`query @ codes * scales`. Each vector is a column of `codes`."""
        [[products]] = self._session.run(None, {"query": (query + _SHIFT).astype(np.uint8)[None], "codes": codes})
        # In the graph, each of these steps would be a pass of its own into fresh memory.
        products -= surpluses
        scores: Floats = np.multiply(products, scales, dtype=np.float32)
        return scores
