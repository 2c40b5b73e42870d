"""HTML pages from a package's templates, in which every value is escaped."""

from typing import Any

import jinja2


def render_page(package: str, template: str, /, **values: Any) -> str:
    """`template` is a path inside the package."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package, "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["percent"] = lambda share: f"{100 * share:.1f}%"
    environment.filters["p"] = lambda p: "<0.001" if p < 0.001 else f"{p:.3f}"
    return environment.get_template(template).render(**values)
