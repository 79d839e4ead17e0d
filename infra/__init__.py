"""Running Backscroll's servers for development and tests. Not part of the installed package."""
