"""Text longer than a label."""

import textwrap
from typing import Any


def draw_text(layout: Any, context: Any, text: str, icon: str = "INFO") -> None:
    """A label that wraps to the region's width."""
    pixels = context.region.width / context.preferences.system.ui_scale if context.region else 300
    column = layout.column(align=True)
    for index, line in enumerate(textwrap.wrap(text, max(20, int((pixels - 90) / 6.2)))):
        column.label(text=line, icon="BLANK1" if index else icon, translate=False)
