"""The operators and the sidebar."""
