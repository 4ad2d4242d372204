"""Arguments and rendering: the only place that prints."""
