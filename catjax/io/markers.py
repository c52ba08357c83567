"""Distinguishes the outputs inside an input folder from its articles.

A text file of summaries looks like any other text. So an output that lies in an input folder gets a
hidden marker file beside it, with the hash of its content. A file that the user has since changed
no longer matches, and counts as an input again.
"""

from catjax.io import paths

_SUFFIX = ".catjax-output"


def create(output: paths.Path) -> None:
    """Makes an empty marker for an output that is about to be written, unless it has one."""
    if not (marker := _marker(output)).exists():
        if paths.is_local(marker):
            marker.parent.mkdir(parents=True, exist_ok=True)
        marker.write_text("")


def update(output: paths.Path, staged: paths.Path) -> None:
    """Adds the hash of `staged`, which is about to replace `output`, to the marker if it exists."""
    if (marker := _marker(output)).exists():
        current = [paths.file_sha256(output)] if _is_marked(output) else []
        marker.write_text("\n".join([*current, paths.file_sha256(staged)]))


def find_inputs(folder: paths.Path) -> list[paths.Path]:
    """Lists a folder's files as `paths.find_files` does, without outputs and partial outputs."""
    files = paths.find_files(folder, hidden_suffix=_SUFFIX)
    markers = {file for file in files if file.name.endswith(_SUFFIX)}
    return [
        file
        for file in files
        if file not in markers
        # In a bucket, a partial output is a folder.
        and not any(part.endswith(".partial") for part in file.parts[len(folder.parts) :])
        and not (markers and _marker(file) in markers and _is_marked(file))
    ]


def _marker(output: paths.Path) -> paths.Path:
    return output.parent / f".{output.name}{_SUFFIX}"


def _is_marked(file: paths.Path) -> bool:
    return file.exists() and paths.file_sha256(file) in _marker(file).read_text().split()
