"""A job's model in Blender: opened, coloured, measured, and made into one thing to light."""
