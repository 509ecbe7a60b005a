"""Turning a pack's published files into sessions. A graph rewrite is imported only if its result is not cached."""

import json
import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from facesim.config import Device, Precision
from facesim.disk import replacing
from facesim.errors import InvalidInputError, ModelError
from facesim.packs.catalog import LIVENESS, ModelFile, Pack
from facesim.packs.folder import ModelFolder
from facesim.packs.heavy import HEAVY_FROM_BYTES, HeavySession, packed
from facesim.packs.sessions import Session, open_session, optimised
from facesim.packs.trial import Trial, compare, processor_key
from facesim.packs.two_threads import TwoThreadSession

# Processors without VNNI add pairs of products in 16 bits, which 8-bit weights overflow and 7-bit ones cannot.
_WEIGHT_BITS = (8, 7)
# For a smaller picture, waking a second thread costs as much as it saves.
_DETECTOR_INPUT_FOR_TWO_THREADS = 3 * 256 * 256

logger = logging.getLogger(__name__)


def detector_session(folder: ModelFolder, pack: Pack) -> Session:
    def make(published: bytes) -> bytes:
        from facesim.packs.yunet import any_size_detector

        return any_size_detector(published)

    if pack.detector_kind == "yunet":
        model = derived(folder, pack.detector, "any-size-5", make, ".onnx")
    else:
        model = folder.read(pack.detector)
    return TwoThreadSession(
        model, pack.detector.name, varying_sizes=True, min_input_size=_DETECTOR_INPUT_FOR_TWO_THREADS
    )


def mesh_session(folder: ModelFolder, mesh: ModelFile) -> Session:
    def make(published: bytes) -> bytes:
        from facesim.packs.mesh import five_point_mesh

        return five_point_mesh(published)

    return open_session(derived(folder, mesh, "five-points-2", make, ".onnx"), mesh.name)


def liveness_session(folder: ModelFolder) -> Session:
    return open_session(folder.read(LIVENESS), LIVENESS.name)


def embedder_session(folder: ModelFolder, pack: Pack, precision: Precision, device: Device) -> tuple[Session, str]:
    """Return the session, and the name of the arithmetic that it runs in."""
    if precision == "int8" and (pack.ranges is None or device != "cpu"):
        raise InvalidInputError(f"The pack {pack.name} has no INT8 form on {device}. Use --precision auto or exact.")
    if device == "cuda":
        return open_session(_batch_model(folder, pack), pack.embedder.name, device=device), device
    if pack.ranges and precision != "exact":
        trials = _trials(folder, pack, pack.ranges)
        bits = next((bits for bits, trial in trials.items() if trial.agrees), _WEIGHT_BITS[-1])
        logger.info("On this processor, %d-bit weights gave %s", bits, trials[bits])
        if precision == "int8" or trials[bits].wins:
            return _integer_session(folder, pack, pack.ranges, bits), _integer_form(pack.ranges, bits)
    if folder.size_of(pack.embedder) >= HEAVY_FROM_BYTES:
        return _heavy_session(folder, pack), "exact"
    return _exact_session(folder, pack), "exact"


def _heavy_session(folder: ModelFolder, pack: Pack) -> Session:
    name = pack.embedder.name

    def make(published: bytes) -> bytes:
        from facesim.packs.graphs import in_fast_floats, with_weights_as_inputs

        graph, weights = with_weights_as_inputs(optimised(in_fast_floats(published), name))
        return packed(graph, weights)

    return HeavySession(derived(folder, pack.embedder, f"heavy-1-{processor_key()}", make, ".npz"), name)


def _exact_session(folder: ModelFolder, pack: Pack) -> Session:
    def make(published: bytes) -> bytes:
        from facesim.packs.graphs import in_fast_floats

        return in_fast_floats(published)

    return open_session(derived(folder, pack.embedder, "exact-2", make, ".onnx"), pack.embedder.name)


def _batch_model(folder: ModelFolder, pack: Pack) -> bytes:
    def make(published: bytes) -> bytes:
        from facesim.packs.graphs import any_batch_embedder

        return any_batch_embedder(published)

    return derived(folder, pack.embedder, "any-batch-1", make, ".onnx")


def _integer_form(ranges: Path, bits: int) -> str:
    return f"int{bits}-3-{zlib.crc32(ranges.read_bytes()):08x}"


def _integer_session(folder: ModelFolder, pack: Pack, ranges: Path, bits: int) -> Session:
    def make(published: bytes) -> bytes:
        from facesim.packs.integers import integer_embedder

        return integer_embedder(published, json.loads(ranges.read_bytes()), bits)

    model = derived(folder, pack.embedder, _integer_form(ranges, bits), make, ".onnx")
    return TwoThreadSession(model, pack.embedder.name)


def _trials(folder: ModelFolder, pack: Pack, ranges: Path) -> dict[int, Trial]:
    """Try ever narrower weights until the vectors agree with float. The result is cached for this processor."""

    def make(published: bytes) -> bytes:
        exact = _exact_session(folder, pack)
        trials = {}
        for bits in _WEIGHT_BITS:
            try:
                trials[bits] = compare(exact, _integer_session(folder, pack, ranges, bits))
            except ModelError:  # onnxruntime 1.23, the last for Intel Macs, lacks one of the integer operators.
                trials[bits] = Trial(agreement=0, speedup=0)
            if trials[bits].agrees:
                break
        return json.dumps({bits: vars(trial) for bits, trial in trials.items()}).encode()

    form = f"trial-{_integer_form(ranges, _WEIGHT_BITS[0])}-{processor_key()}"
    # The published file is checked when its session is opened, and reading it twice would slow every start.
    saved = json.loads(_cached(folder, pack.embedder, form, make, ".json"))
    return {int(bits): Trial(**trial) for bits, trial in saved.items()}


def derived(folder: ModelFolder, file: ModelFile, form: str, make: Callable[[bytes], bytes], suffix: str) -> bytes:
    """Check the published file, and return `make(published file)`, which is cached under the name of its `form`."""
    folder.check(file)
    return _cached(folder, file, form, make, suffix)


def _cached(folder: ModelFolder, file: ModelFile, form: str, make: Callable[[bytes], bytes], suffix: str) -> bytes:
    """Return the cached result, or make it and cache it.

    It is kept beside the original or, where that is read-only, in the user's cache. Its name ends in its own CRC, so
    a damaged copy is noticed and made again.
    """
    stem = f"{file.checksums[0][:16]}.{form}"
    directories = [folder.path / file.folder / "tuned", folder.cache / "tuned"]
    for directory in directories:
        for path in directory.glob(f"{stem}.*{suffix}"):
            with suppress(OSError):
                content = path.read_bytes()
                if path.name == f"{stem}.{zlib.crc32(content):08x}{suffix}":
                    return content
                path.unlink()
    logger.info("Deriving %s from %s", form, file.name)
    published = folder.read(file)
    try:
        content = make(published)
    except ModelError:
        raise
    except Exception as error:  # protobuf and onnx share no base class for "this is not a model".
        raise ModelError(f"{folder.home_of(file)} is not a usable ONNX model: {error}") from error
    for directory in directories:
        with suppress(OSError):
            directory.mkdir(parents=True, exist_ok=True)
            with replacing(directory / f"{stem}.{zlib.crc32(content):08x}{suffix}", public=True) as output:
                output.write(content)
            break
    return content
