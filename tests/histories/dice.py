"""Chance."""

from random import Random


class Dice(Random):
    """Seed it with text, which Random does not put through `hash`."""

    def pick(self, *options):
        return self.choice(options)

    def chance(self, probability):
        return self.random() < probability

    def some(self, values):
        """A list of one of these objects, if there are any."""
        values = sorted(values, key=lambda value: value.key)
        return self.sample(values, min(len(values), 1))
