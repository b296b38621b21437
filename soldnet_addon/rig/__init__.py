"""The rig: the world, lamps, masks and composite that are built from a scene's stored light."""
