"""The OpenAPI document, built from the fields of the models that are loaded."""
