"""Finds bundles: the shipped ones, and a user's."""

from pathlib import Path

from pavecast.bundles.bundle import Bundle
from pavecast.bundles.card import CARD_FILE
from pavecast.errors import BundleError, UnknownModelError, quoted

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel holds the bundles inside the package; a checkout, at its top.
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parents[1] / "models"


def bundle_folders(parent: Path) -> list[Path]:
    """`parent` if it is a bundle, else each folder in it that holds any part of one."""
    if not parent.is_dir():
        raise BundleError(f"{parent} is not a folder of models")
    if (parent / CARD_FILE).exists():
        return [parent]
    # A mounted volume has folders of its own: hidden ones, and a lost+found that only root may open.
    folders = (path for path in parent.iterdir() if not path.name.startswith((".", "lost+found")))
    return sorted(path for path in folders if (path / CARD_FILE).exists() or any(path.glob("*.onnx")))


def read_bundles(parent: Path) -> dict[str, Bundle]:
    """Every bundle in a folder, by the name on its card."""
    bundles: dict[str, Bundle] = {}
    try:
        folders = bundle_folders(parent)
    except OSError as error:
        raise BundleError(f"Cannot read {error.filename}: {error.strerror}") from None
    for folder in folders:
        bundle = Bundle.read(folder)
        if bundles.setdefault(bundle.card.name, bundle) is not bundle:
            raise BundleError(
                f"Two models in {parent} are named {bundle.card.name}; rename one in {folder / CARD_FILE}"
            )
    if not bundles:
        raise BundleError(f"{parent} holds no model: no folder in it has a {CARD_FILE}")
    return bundles


def find_bundle(name_or_dir: str | Path) -> Bundle:
    """The bundle in that folder, or the shipped one of that name."""
    folder = Path(name_or_dir)
    shipped = {path.name: path for path in bundle_folders(SHIPPED)}
    if isinstance(name_or_dir, str) and name_or_dir in shipped:
        bundle = Bundle.read(shipped[name_or_dir])
        if (folder / CARD_FILE).exists() and Bundle.read(folder).card.version != bundle.card.version:
            raise UnknownModelError(
                f"{name_or_dir} names both a shipped model and a folder here; "
                f"write ./{name_or_dir} for the folder, or {shipped[name_or_dir]} for the shipped one"
            )
        return bundle
    if folder.is_dir():
        return Bundle.read(folder)
    raise UnknownModelError(
        f"{quoted(name_or_dir, 200)} is neither a model's folder nor one of {', '.join(shipped)}"
    )


def served_bundles(own_folder: Path | None, *, shipped: bool = True) -> dict[str, Bundle]:
    """The shipped bundles and the user's, by name. The user's win a shared name."""
    if own_folder is None and not shipped:
        raise UnknownModelError("There is no model to serve; give --models a folder of your own")
    return (read_bundles(SHIPPED) if shipped else {}) | (read_bundles(own_folder) if own_folder else {})
