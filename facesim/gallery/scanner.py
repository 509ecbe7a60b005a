"""One query against many 8-bit vectors, through onnxruntime's SIMD kernel, which keeps up with the memory."""

import numpy as np
from numpy.typing import NDArray

from facesim.arrays import Floats

# The kernel wants the query unsigned, and without VNNI it adds pairs of products in 16 bits. So a query gets 7 bits.
QUERY_PEAK = 63
_SHIFT = QUERY_PEAK + 1
_GRAPH = f"""
<ir_version: 10, opset_import: ["" : 21]>
scan (uint8[1, D] query, int8[D, N] codes, int32[N] sums, float[N] scales) => (float[1, N] scores)
<int32 shift = {{{_SHIFT}}}> {{
    products = MatMulInteger(query, codes)
    surplus = Mul(sums, shift)
    whole = Sub(products, surplus)
    unscaled = Cast<to = 1>(whole)
    scores = Mul(unscaled, scales)
}}
"""


def scan_graph() -> NDArray[np.uint8]:
    """It is kept with the codes, because importing onnx takes longer than the rest of a command."""
    from onnx import parser

    return np.frombuffer(parser.parse_model(_GRAPH).SerializeToString(), np.uint8)


class Scanner:
    def __init__(self, graph: NDArray[np.uint8]) -> None:
        from facesim.sessions import open_session

        self._session = open_session(graph.tobytes(), "the search index", varying_sizes=True)

    def __call__(
        self, query: NDArray[np.int8], codes: NDArray[np.int8], sums: NDArray[np.int32], scales: Floats
    ) -> Floats:
        """`query @ codes * scales`. Each vector is a column of `codes`, and `sums` holds what each adds up to."""
        feed = {"query": (query + _SHIFT).astype(np.uint8)[None], "codes": codes, "sums": sums, "scales": scales}
        scores: Floats = self._session.run(None, feed)[0][0]
        return scores
