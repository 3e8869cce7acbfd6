"""A list of the ops that have happened, and its replay in reverse."""

import itertools
import weakref


class Entry:
    """One op: its inputs, each paired with the rule that gives its gradient."""

    def __init__(self, links):
        self.links = links


class Tape:
    """Entries in order. The tape holds them weakly, so each goes when its result does."""

    def __init__(self):
        self.entries = weakref.WeakValueDictionary()
        self.clock = itertools.count()
        self.recording = True

    def record(self, links):
        entry = self.entries[next(self.clock)] = Entry(links)
        return entry

    def replay(self, result, seed):
        """Send `seed` back from `result`, and let each leaf collect its share."""
        if result.entry is None:
            result.collect(seed)
            return
        waiting = {result.entry: seed}
        for entry in reversed(list(self.entries.values())):
            if entry not in waiting:
                continue
            grad = waiting.pop(entry)
            for source, rule in entry.links:
                share = source.fit(rule(grad))
                if source.entry is None:
                    source.collect(share)
                elif source.entry in waiting:
                    waiting[source.entry] = waiting[source.entry] + share
                else:
                    waiting[source.entry] = share
