"""The public classes, which put the layers below together."""
