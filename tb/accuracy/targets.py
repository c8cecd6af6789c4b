"""How close the model must come to each source."""

from dataclasses import dataclass

from perftest import Curve

LARGE = 64 << 10  # bytes, from which a link is full


@dataclass(frozen=True)
class Target:
    source: str
    tool: str
    tolerance: float
    share: float = 1  # of the sizes, that must be within it
    smallest: int = 0
    of_rise: bool = False  # compare the rise above the smallest message's latency

    def errors(self, model: Curve, hardware: Curve) -> Curve:
        """The model's relative error at each size that counts."""
        model_base, hardware_base = (curve[min(hardware)] if self.of_rise else 0
                                     for curve in (model, hardware))
        return {size: (model[size] - model_base) / (hardware[size] - hardware_base) - 1
                for size in model if size >= self.smallest}

    def within(self, errors: Curve) -> int:
        return sum(abs(error) <= self.tolerance for error in errors.values())

    def is_met(self, errors: Curve) -> bool:
        return self.within(errors) >= self.share * len(errors)


TARGETS = [
    *(Target("Q1", f"ib_{verb}_bw", 0.015, smallest=LARGE) for verb in ("write", "send", "read")),
    Target("E2", "ib_send_bw", 0.015, smallest=2 * LARGE),  # its log dips at 64 KiB
    Target("H1", "ib_write_bw", 0.015, smallest=2 * LARGE),
    Target("H2", "ib_write_bw", 0.015, smallest=LARGE),
    Target("N1", "ib_write_bw", 0.015),
    Target("N1", "ib_send_bw", 0.015),
    *(Target("Q1", f"ib_{verb}_lat", 0.15) for verb in ("write", "send", "read")),
    Target("E3", "ib_send_lat", 0.15),
    Target("H1", "ib_write_lat", 0.25, smallest=256, of_rise=True),
    Target("H2", "ib_write_bw", 0.15, share=0.9),
    Target("Q1", "ib_send_bw", 0.15, share=0.9),
    Target("Q1", "ib_read_bw", 0.15, share=0.9),
    Target("H1", "ib_write_bw", 0.2, share=0.8),
    Target("E2", "ib_send_bw", 0.2, share=0.8),
]
