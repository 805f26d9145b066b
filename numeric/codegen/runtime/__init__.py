"""Helpers whose text is copied into generated modules. The project itself never imports them."""
