"""The profile's heat maps: one HTML file, with no scripts and nothing to fetch."""

import numpy as np

from icml26.pages import render_page
from xpert.activation import Activation, commonness


def activation_page(activation: Activation) -> str:
    shares, scores = activation.shares, commonness(activation.shares)
    order = np.argsort(-scores, axis=1, kind="stable")
    maps = [("Commonness", scores), *zip(activation.domains, shares, strict=True)]
    return render_page(
        "xpert",
        "templates/activation.html.jinja",
        activation=activation,
        summary=activation.summary(),
        maps=[(title, values.tolist()) for title, values in maps],
        order=order.tolist(),
        darkest=max(1e-9, float(np.quantile(shares, 0.99))),
        stability=activation.stability().tolist(),
    )
