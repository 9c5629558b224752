"""Request -> reply. Each request is answered once: from the store, or by a model, within the limits."""
