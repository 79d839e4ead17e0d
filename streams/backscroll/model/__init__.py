"""What users send and receive. Imports nothing else of ours."""
