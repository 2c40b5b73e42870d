"""Sizes and schedules for `train`."""

from icml26.pinned import FLAN_BASE
from icml26.settings import Settings
from swansphere.codec import Codec
from swansphere.design import Design, Sampling, Sizes
from swansphere.dpo import DpoCourse
from swansphere.names import Preset
from swansphere.training import FlowCourse, SvacCourse


class Plan(Settings):
    design: Design
    svac: SvacCourse
    flow: FlowCourse
    dpo: DpoCourse


PRESETS = {
    Preset.quick: Plan(
        design=Design(sizes=Sizes(width=32, depth=1, local_depth=1), sampling=Sampling(steps=4)),
        svac=SvacCourse(steps=10, rate=3e-3, batch=4),
        flow=FlowCourse(steps=20, rate=3e-3, batch=4),
        dpo=DpoCourse(steps=2, rate=1e-4, batch=2, rounds=1, inputs=2, candidates=2),
    ),
    Preset.laptop: Plan(
        design=Design(),
        svac=SvacCourse(steps=500, rate=3e-3, batch=16),
        flow=FlowCourse(steps=2500, rate=2e-3, batch=16, weight_decay=0.05),
        dpo=DpoCourse(steps=20, rate=2e-5, batch=8, weight_decay=0, inputs=48),
    ),
    Preset.paper: Plan(
        design=Design(
            codec=Codec(rate=44_100, hop=2048, bands=104, zones=8),
            rows=512,
            image_encoder="microsoft/resnet-50",
            text_encoder=FLAN_BASE,
            embedding=768,
            sizes=Sizes(width=1536, heads=24, depth=26, local_depth=10, window=54),
        ),
        svac=SvacCourse(steps=100_000, rate=1e-4, batch=64, patches=16),
        flow=FlowCourse(steps=600_000, rate=1e-5, batch=64, patches=54, no_history=0),
        dpo=DpoCourse(steps=1000, rate=1e-5, batch=16, weight_decay=0, inputs=4096),
    ),
}
