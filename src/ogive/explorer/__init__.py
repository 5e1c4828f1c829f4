"""The explorer: a workbench and a tour, in the browser or in a notebook."""
