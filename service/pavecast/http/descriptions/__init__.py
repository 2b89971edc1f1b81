"""The routes that describe the service and its models, with the OpenAPI document and the page."""
