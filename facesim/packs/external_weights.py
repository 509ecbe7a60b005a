"""ONNX models that keep their weights in files beside them. onnx is slow to import, and is loaded only for those."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from facesim.errors import ModelError

# This is how protobuf writes the key by which a tensor names its file.
_LOCATION_KEY = b"\x0a\x08location"


def weight_files_of(path: Path) -> tuple[str, ...]:
    """Return the files that hold the model's weights, as it names them. Most models have none."""
    graph = path.read_bytes()
    if _LOCATION_KEY not in graph:
        return ()
    tensors = _external_tensors(_parsed(graph, path))
    return tuple(sorted({_fields_of(tensor).get("location", "") for tensor in tensors}))


def located(path: Path, name: str, pack_folder: Path) -> Path:
    """Return the path of a file of weights that the model at `path` names."""
    weights = path.parent / name
    if not weights.resolve().is_relative_to(pack_folder.resolve()):
        raise ModelError(
            f"{path} takes its weights from {name!r}, which leads outside the pack's folder. Save the model with its "
            f"weights in {pack_folder}, as a real file and not a link."
        )
    if not weights.is_file():
        raise ModelError(f"{path} takes its weights from {name!r}, which is missing. Put that file in {path.parent}.")
    return weights


def checksum_of(path: Path, weights: list[Path]) -> str:
    """Return the SHA-256 of the model's file or, if it has files of weights, that of all the files' checksums."""
    checksums = []
    for part in (path, *weights):
        with part.open("rb") as file:
            checksums.append(hashlib.file_digest(file, "sha256").hexdigest())
    if not weights:
        return checksums[0]
    return hashlib.sha256(" ".join(checksums).encode()).hexdigest()


def with_weights_inside(path: Path, weights: dict[str, Path]) -> bytes:
    """Return the model as one self-contained file. `weights` has the path for each name of `weight_files_of`."""
    model = _parsed(path.read_bytes(), path)
    for tensor in _external_tensors(model):
        fields = _fields_of(tensor)
        source = weights[fields["location"]]
        size = source.stat().st_size
        offset = int(fields.get("offset", 0))
        length = int(fields.get("length", size - offset))
        if not 0 <= offset <= offset + length <= size:
            raise ModelError(f"{source} is too short for the weights of {path.name}. Copy both files again.")
        with source.open("rb") as file:
            file.seek(offset)
            tensor.raw_data = file.read(length)
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")
    try:
        return bytes(model.SerializeToString())
    except Exception as error:  # Which error protobuf raises depends on its version.
        raise ModelError(f"{path} is too large: a model may have up to 2 GB of weights.") from error


def _parsed(graph: bytes, path: Path) -> Any:
    import onnx

    try:
        return onnx.load_from_string(graph)
    except Exception as error:  # protobuf and onnx share no base class for "this is not a model".
        raise ModelError(f"{path} is not a usable ONNX model: {error}") from error


def _external_tensors(message: Any) -> Iterator[Any]:
    """Yield the tensors that are stored outside the file, also those of constants and of nested graphs."""
    if message.DESCRIPTOR.name == "TensorProto":
        if message.data_location == message.EXTERNAL:
            yield message
        return
    for field, value in message.ListFields():
        if field.message_type:
            children = [value] if hasattr(value, "ListFields") else value
            for child in children:
                yield from _external_tensors(child)


def _fields_of(tensor: Any) -> dict[str, str]:
    return {entry.key: entry.value for entry in tensor.external_data}
