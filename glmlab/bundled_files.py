"""Where the files that ship with glmlab are."""

from pathlib import Path

_PACKAGE_FOLDER = Path(__file__).resolve().parent


def bundled_folder(name: str) -> Path:
    """A shipped folder: inside the package in a wheel, and beside it in a checkout.

    >>> (bundled_folder("datasets") / "challenger.csv").is_file()
    True
    """
    in_wheel = _PACKAGE_FOLDER / "bundled" / name
    return in_wheel if in_wheel.is_dir() else _PACKAGE_FOLDER.parent / name
