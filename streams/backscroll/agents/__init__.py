"""The Faust apps of a worker. Nothing outside this package imports Faust."""
