"""What every model's settings have."""

from tempocf.support.settings import Settings


class ModelSettings(Settings):
    kind: str

    @property
    def is_random(self) -> bool:
        """Whether the seed changes the result."""
        return False

    def memory(self, ratings: int, users: int, items: int) -> float:
        """Roughly the bytes that a fit needs beyond the data, so that an absurd setting is refused at once."""
        return 0
