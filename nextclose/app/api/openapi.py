"""What FastAPI cannot tell OpenAPI from the routes alone."""

from typing import Any

from nextclose.app.api.schemas import Problem


def complete_document(document: dict[str, Any], needs_key: bool) -> None:
    document["components"]["schemas"]["Problem"] = Problem.model_json_schema()
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations_of_path in document["paths"].items():
        for operation in operations_of_path.values() if path.startswith("/v1") else ():
            operation["security"] = [{"key": []}] if needs_key else [{}, {"key": []}]
            _prefill(operation, document["components"]["schemas"])


def _prefill(operation: dict[str, Any], schemas: dict[str, Any]) -> None:
    """So that each route works in Swagger UI as it stands. That reads only `example`, and otherwise makes values up."""
    for parameter in operation.get("parameters", ()):
        if examples := parameter["schema"].get("examples"):
            parameter["example"] = examples[0]
    if form := operation.get("requestBody", {}).get("content", {}).get("multipart/form-data"):
        schema = schemas[form["schema"]["$ref"].rpartition("/")[2]]
        for name, field in schema["properties"].items():
            if name not in schema["required"] and field.get("default") is None:
                field["example"] = [] if field.get("type") == "array" else ""
