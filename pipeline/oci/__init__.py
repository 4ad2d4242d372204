"""Container images, and the registries that hold them."""
