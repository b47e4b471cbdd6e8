"""One module for each thing that is measured. Adding a module adds a subject."""
