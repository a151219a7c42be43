def make_immortal(it: object, /) -> bool:
    """Python will neither count its references nor free it. Returns false if that was so already."""
