"""Sharp surroundings for a spot's map: the photo where the camera saw it, and a quilt of the photo elsewhere."""
