"""The fault trial: a steady stream into real workers and servers that are made to fail, and an audit."""
