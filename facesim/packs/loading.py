"""From a pack's published files to sessions that run."""

from facesim.packs.catalog import LIVENESS, Device, Pack, Precision
from facesim.packs.derived import derived
from facesim.packs.folder import ModelFolder
from facesim.packs.sessions import Session, open_session


def detector_session(folder: ModelFolder, pack: Pack) -> Session:
    def make(published: bytes) -> bytes:
        from facesim.packs.graphs import any_size_detector

        return any_size_detector(published)

    if pack.detector_kind == "yunet":
        model = derived(folder, pack.detector, "any-size-1", make, ".onnx")
    else:
        model = folder.read(pack.detector)
    return open_session(model, pack.detector.name, varying_sizes=True)


def liveness_session(folder: ModelFolder) -> Session:
    return open_session(folder.read(LIVENESS), LIVENESS.name)


def embedder_session(folder: ModelFolder, pack: Pack, precision: Precision, device: Device) -> tuple[Session, str]:
    def make(published: bytes) -> bytes:
        from facesim.packs.graphs import exact_embedder

        return exact_embedder(published)

    return open_session(derived(folder, pack.embedder, "exact-1", make, ".onnx"), pack.embedder.name), "exact"
