"""The installer's check that a Python can do the worker's job. If it cannot, the last line of output says why."""

import importlib
import sys
import tempfile
import traceback
from pathlib import Path

from .. import requirements
from ..errors import SoldNetError
from . import launch

COLOUR = (200, 120, 40)


def check_packages() -> None:
    """Importing is not enough: a picture reader may put off loading its libraries, or hide that it could not."""
    for module in requirements.MODULES:
        importlib.import_module(module)
    import numpy as np
    import pillow_heif
    from PIL import Image

    from ..photo import read_photo

    picture = Image.new("RGB", (128, 96), COLOUR)
    with tempfile.TemporaryDirectory() as folder:
        jpeg, heic = Path(folder, "check.jpg"), Path(folder, "check.heic")
        picture.save(jpeg)
        pillow_heif.from_pillow(picture).save(heic)
        for path in (jpeg, heic):
            if not np.allclose(read_photo(path).pixels, COLOUR, atol=8):
                raise SoldNetError(f"A {path.suffix} picture is read with the wrong colours")


def main() -> None:
    try:
        check_packages()
    except Exception as error:
        traceback.print_exc()
        sys.exit(" ".join((launch.package_problem(error) or str(error) or repr(error)).split()))


if __name__ == "__main__":
    main()
