"""The user's scene: what it holds, and what the add-on stores and changes in it."""
