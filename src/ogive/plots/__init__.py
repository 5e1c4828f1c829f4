"""An answer as a picture."""
