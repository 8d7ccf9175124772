"""Tables, with a row for each item under a header: reading them, and changing their cells."""
