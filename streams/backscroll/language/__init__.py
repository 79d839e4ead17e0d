"""Pure functions over text: search terms, sentences, secrets, dates and statements."""
