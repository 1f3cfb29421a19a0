"""The core of the plugin. It never imports Hermes."""
