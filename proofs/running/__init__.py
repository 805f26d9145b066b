"""Running cases within their limits of time and memory, on all cores."""
