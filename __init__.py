"""SOLD-Net for Blender. This folder is both the extension and the `soldnet` package."""


def register() -> None:
    from . import soldnet_addon

    soldnet_addon.register()


def unregister() -> None:
    from . import soldnet_addon

    soldnet_addon.unregister()
