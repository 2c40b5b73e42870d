"""The profile's heat maps: one HTML file, with no scripts and nothing to fetch."""

import jinja2
import numpy as np

from xpert.activation import Activation, commonness


def activation_page(activation: Activation) -> str:
    shares, scores = activation.shares, commonness(activation.shares)
    order = np.argsort(-scores, axis=1, kind="stable")
    maps = [("Commonness", scores), *zip(activation.domains, shares, strict=True)]
    loader = jinja2.PackageLoader("xpert")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
    )
    return environment.get_template("activation.html.jinja").render(
        activation=activation,
        summary=activation.summary(),
        maps=[(title, values.tolist()) for title, values in maps],
        order=order.tolist(),
        darkest=max(1e-9, float(np.quantile(shares, 0.99))),
        stability=activation.stability().tolist(),
    )
