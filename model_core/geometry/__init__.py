"""The shape of what a photo shows. Blender's own process imports this package, so it loads nothing itself."""
