"""The one place that holds facesim's version."""

VERSION = "0.4.0"
