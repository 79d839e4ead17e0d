"""Speed and memory, each as a ratio within one run. docs/speed.md has the method and the results."""
