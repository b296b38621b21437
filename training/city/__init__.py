"""A seeded procedural city, rendered by Cycles."""
