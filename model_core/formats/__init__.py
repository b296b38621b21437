"""Files as cameras and other programs write them: pictures, their metadata, and HDR maps."""
